CREATE OR REPLACE TEMP MACRO er_knn_join($parameters) AS TABLE
WITH $job
SELECT x.id AS a_id, y.id AS b_id, r.score AS similarity, r.rank
FROM __er_result r
JOIN __er_a x ON x.slot = r.a
JOIN __er_b y ON y.slot = r.b
ORDER BY r.position ASC;

CREATE OR REPLACE TEMP MACRO er_score($parameters) AS TABLE
WITH $job
SELECT x.id AS a_id, y.id AS b_id, r.score
FROM __er_result r
JOIN __er_a x ON x.slot = r.a
JOIN __er_b y ON y.slot = r.b
ORDER BY r.position ASC;

CREATE OR REPLACE TEMP MACRO er_cluster($parameters) AS TABLE
WITH $job
SELECT x.a_id, y.b_id, r.score
FROM __er_result r
JOIN __er_scores x ON x.slot = r.a
JOIN __er_scores y ON y.slot = r.b
ORDER BY r.position ASC;

CREATE OR REPLACE TEMP MACRO er_entities($parameters) AS TABLE
WITH $job
SELECT x.id, r.entity_id, r.score
FROM __er_result r JOIN __er_t x ON x.slot = r.row
ORDER BY r.position ASC;
