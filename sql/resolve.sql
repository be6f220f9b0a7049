CREATE OR REPLACE TEMP MACRO er_resolve($parameters) AS TABLE
WITH $job
SELECT COLUMNS(lambda __c: __c <> 'previous_id' OR previous IS NOT NULL)
FROM (SELECT r.source, r.id, r.entity_id, r.score, r.previous_id FROM __er_result r ORDER BY r.position ASC);
