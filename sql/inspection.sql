CREATE OR REPLACE TEMP MACRO er_columns($parameters) AS TABLE
WITH $job
SELECT r.field, r.a_column, r.b_column, r.kind, r.weight, r.ignored, r.relation
FROM __er_result r
ORDER BY r.position ASC;

CREATE OR REPLACE TEMP MACRO er_explain($parameters) AS TABLE
WITH $job
SELECT x.id AS a_id, y.id AS b_id, r.field, r.a_value, r.b_value, r.similarity, r.effect, r.score
FROM __er_result r
JOIN __er_a x ON x.slot = r.a
JOIN __er_b y ON y.slot = r.b
ORDER BY r.position ASC;

CREATE OR REPLACE TEMP MACRO er_review($parameters) AS TABLE
WITH $job
SELECT x.id AS a_id, y.id AS b_id, NULL::BOOLEAN AS is_match, r.score, x.record AS a, y.record AS b
FROM __er_result r
JOIN __er_a x ON x.slot = r.a
JOIN __er_b y ON y.slot = r.b
ORDER BY r.position ASC;

CREATE OR REPLACE TEMP MACRO er_estimate($parameters) AS TABLE
WITH $job
SELECT r.precision, r.recall, r.f1, r.matches FROM __er_result r;

CREATE OR REPLACE TEMP MACRO er_report($parameters) AS TABLE
WITH $job
SELECT r.path, r.precision, r.recall, r.f1, r.matches FROM __er_result r;
