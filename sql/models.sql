CREATE OR REPLACE TEMP MACRO er_fit($parameters) AS TABLE (
WITH $job
SELECT r.* EXCLUDE (position) FROM __er_result r
), ($sources_parameters) AS TABLE (
WITH $sources_job
SELECT r.* EXCLUDE (position) FROM __er_result r);

CREATE OR REPLACE TEMP MACRO er_models($parameters) AS TABLE
WITH $job
SELECT r.* EXCLUDE (position)
FROM __er_result r
ORDER BY r.position ASC;

CREATE OR REPLACE TEMP MACRO er_model_drop($parameters) AS TABLE
WITH $job
SELECT r.name, r.dropped
FROM __er_result r
ORDER BY r.position ASC;
