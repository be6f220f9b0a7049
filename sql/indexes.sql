CREATE OR REPLACE TEMP MACRO er_index($parameters) AS TABLE
WITH $job
SELECT r.name, r.rows FROM __er_result r;

CREATE OR REPLACE TEMP MACRO er_lookup($parameters) AS TABLE
WITH $job
SELECT x.id AS a_id, r.b_id, r.score, r.rank, x.record AS a, r.b::JSON::MAP(VARCHAR, VARCHAR) AS b
FROM __er_result r JOIN __er_t x ON x.slot = r.a
ORDER BY r.position ASC;

CREATE OR REPLACE TEMP MACRO er_index_add($parameters) AS TABLE
WITH $job
SELECT r.id, r.entity_id, r.previous_id FROM __er_result r ORDER BY r.position ASC;

CREATE OR REPLACE TEMP MACRO er_index_remove($parameters) AS TABLE
WITH $job
SELECT r.id, r.entity_id, r.previous_id FROM __er_result r ORDER BY r.position ASC;

CREATE OR REPLACE TEMP MACRO er_index_entities($parameters) AS TABLE
WITH $job
SELECT r.id, r.entity_id FROM __er_result r ORDER BY r.position ASC;

CREATE OR REPLACE TEMP MACRO er_indexes($parameters) AS TABLE
WITH $job
SELECT r.name, r.rows, r.entities, r.columns, r.segments FROM __er_result r ORDER BY r.position ASC;

CREATE OR REPLACE TEMP MACRO er_index_drop($parameters) AS TABLE
WITH $job
SELECT r.name, r.dropped FROM __er_result r;
