CREATE OR REPLACE TEMP MACRO er_columns($parameters) AS TABLE
WITH $job
SELECT r.field, r.a_column, r.b_column, r.kind, r.weight, r.ignored, r.relation
FROM __er_result r
ORDER BY r.position ASC;

-- The rows of an index are in no table, so their ids come as text.
CREATE OR REPLACE TEMP MACRO er_explain($parameters) AS TABLE
WITH $job,
__er_linked AS (SELECT r.*, y.id FROM __er_result r JOIN __er_b y ON y.slot = r.b),
__er_looked_up AS (SELECT r.*, r.stored_id AS id FROM __er_result r)
SELECT x.id AS a_id, r.id AS b_id, r.field, r.a_value, r.b_value, r.similarity, r.effect, r.score
FROM query_table(if(lookup IS NULL, '__er_linked', '__er_looked_up')) r
JOIN __er_a x ON x.slot = r.a
ORDER BY r.position ASC;

-- A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first.
CREATE OR REPLACE TEMP MACRO __er_cell(__value) AS
if(regexp_matches(typeof(__value), '^(VARCHAR|JSON|ENUM|BLOB)'),
   regexp_replace(__value::VARCHAR, '^(\s*[=+@-]|[\t\r''])', '''\1'), __er_as_text(__value));

CREATE OR REPLACE TEMP MACRO er_review($parameters) AS TABLE (
WITH $job,
__er_nested AS (
    SELECT x.id AS a_id, y.id AS b_id, NULL::BOOLEAN AS is_match, r.score, x.record AS a, y.record AS b, r.position
    FROM __er_result r JOIN __er_a x ON x.slot = r.a JOIN __er_b y ON y.slot = r.b),
__er_flat AS (
    SELECT __er_cell(r.a_id) AS a_id, __er_cell(r.b_id) AS b_id, NULL::VARCHAR AS is_match, r.score,
           x.* EXCLUDE (__er_at), y.* EXCLUDE (__er_at), r.position
    FROM __er_nested r
    JOIN (SELECT __er_at, __er_cell(COLUMNS(* EXCLUDE (__er_at))) AS "a.\0"
          FROM (SELECT n.position AS __er_at, unnest(n.a) FROM __er_nested n)) x ON x.__er_at = r.position
    JOIN (SELECT __er_at, __er_cell(COLUMNS(* EXCLUDE (__er_at))) AS "b.\0"
          FROM (SELECT n.position AS __er_at, unnest(n.b) FROM __er_nested n)) y ON y.__er_at = r.position)
SELECT r.* EXCLUDE (position)
FROM query_table(if(flat::VARCHAR = 'true', '__er_flat', '__er_nested')) r
ORDER BY r.position ASC
), ($sources_parameters) AS TABLE (
WITH $sources_job
SELECT r.a_source, r.a_id, r.b_source, r.b_id, NULL::BOOLEAN AS is_match, r.score,
       r.a::JSON::MAP(VARCHAR, VARCHAR) AS a, r.b::JSON::MAP(VARCHAR, VARCHAR) AS b
FROM __er_result r
ORDER BY r.position ASC);

CREATE OR REPLACE TEMP MACRO er_estimate($parameters) AS TABLE (
WITH $job
SELECT r.* EXCLUDE (position) FROM __er_result r
), ($sources_parameters) AS TABLE (
WITH $sources_job
SELECT r.* EXCLUDE (position) FROM __er_result r);

CREATE OR REPLACE TEMP MACRO er_report($parameters) AS TABLE (
WITH $job
SELECT r.* EXCLUDE (position) FROM __er_result r
), ($sources_parameters) AS TABLE (
WITH $sources_job
SELECT r.* EXCLUDE (position) FROM __er_result r);
