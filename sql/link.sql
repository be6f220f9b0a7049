CREATE OR REPLACE TEMP MACRO er_link($parameters) AS TABLE
WITH $job
SELECT x.id AS a_id, y.id AS b_id, r.score, x.record AS a, y.record AS b
FROM __er_result r
LEFT JOIN __er_a x ON x.slot = r.a
LEFT JOIN __er_b y ON y.slot = r.b
ORDER BY r.position ASC;

CREATE OR REPLACE TEMP MACRO er_dedupe($parameters) AS TABLE
WITH $job
SELECT COLUMNS(lambda __c: __c <> 'previous_id' OR previous IS NOT NULL)
FROM (SELECT x.id, r.entity_id, r.score, x.record, r.previous_id
      FROM __er_result r JOIN __er_t x ON x.slot = r.row
      ORDER BY r.position ASC);
