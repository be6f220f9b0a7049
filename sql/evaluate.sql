-- Which form a table has, and whether it names each row's source as er_resolve does.
CREATE OR REPLACE TEMP MACRO __er_form(__table) AS TABLE
SELECT CASE WHEN list_has_all(d.names, ['a_id', 'b_id']) THEN false
            WHEN 'id' IN d.names AND list_has_any(d.names, ['entity_id', 'cluster_id', 'cluster']) THEN true
            WHEN (FROM __er_check_file(__table::VARCHAR, NULL))
            THEN __er_error(format('''{}'' holds neither pairs (the columns a_id and b_id) nor clusters (id, and entity_id, '
                              || 'cluster_id or cluster). Its columns are {}.', __table, array_to_string(d.names, ', ')))
       END AS is_clusters,
       list_has_all(d.names, if('a_id' IN d.names, ['a_source', 'b_source'], ['source'])) AS has_sources
FROM (SELECT list(lower(c.column_name)) AS names FROM (DESCRIBE FROM query_table(__table)) c) d;

CREATE OR REPLACE TEMP MACRO __er_member_name(__source, __id, __with_sources, __trims) AS
if(__with_sources, if(__trims, trim(__source::VARCHAR), __source::VARCHAR) || ': ', '')
|| if(__trims, trim(__er_key(__id)), __er_key(__id));

-- Either form in the same columns. The NULLs stand in for absent columns, as the first of two names wins.
CREATE OR REPLACE TEMP MACRO __er_either_form(__table, __with_sources, __trims) AS TABLE
SELECT __er_member_name(t.a_source, t.a_id, __with_sources, __er_is_csv(__table::VARCHAR) AND __trims) AS a,
       __er_member_name(t.b_source, t.b_id, __with_sources, __er_is_csv(__table::VARCHAR) AND __trims) AS b,
       coalesce(t.is_match::BOOLEAN, true) AS is_match,
       __er_member_name(t.source, t.id, __with_sources, __er_is_csv(__table::VARCHAR) AND __trims) AS id,
       coalesce(t.entity_id::VARCHAR, t.cluster_id::VARCHAR, t.cluster::VARCHAR) COLLATE C AS entity
FROM (SELECT *, NULL AS a_id, NULL AS b_id, NULL AS a_source, NULL AS b_source, true AS is_match,
             NULL AS source, NULL AS id, NULL AS entity_id, NULL AS cluster_id, NULL AS cluster
      FROM query_table(__table)) t;

CREATE OR REPLACE TEMP MACRO __er_distinct_pairs(__table, __is_clusters, __with_sources, __trims, __unordered) AS TABLE
SELECT DISTINCT if(__unordered, least(t.a, t.b), t.a) AS a, if(__unordered, greatest(t.a, t.b), t.b) AS b
FROM __er_either_form(__table, __with_sources, __trims) t
WHERE NOT __is_clusters AND t.is_match AND t.a IS NOT NULL AND t.b IS NOT NULL AND NOT (__unordered AND t.a = t.b);

CREATE OR REPLACE TEMP MACRO __er_members(__table, __is_clusters, __with_sources, __trims) AS TABLE
SELECT t.id, min(t.entity) AS entity
FROM __er_either_form(__table, __with_sources, __trims) t
WHERE __is_clusters AND t.id IS NOT NULL AND t.entity IS NOT NULL
GROUP BY t.id
HAVING if(min(t.entity) = max(t.entity), true,
          __er_error(format('''{}'' puts the id ''{}'' into more than one cluster.', __table, t.id)));

CREATE OR REPLACE TEMP MACRO __er_has_spaced_ids(__table) AS TABLE
SELECT EXISTS (FROM __er_either_form(__table, false, false) t WHERE trim(t.a) <> t.a OR trim(t.b) <> t.b OR trim(t.id) <> t.id);

-- A table's pairs or its members are empty, so each count is a sum over the forms. Clusters are counted by their sizes.
CREATE OR REPLACE TEMP MACRO er_evaluate($parameters) AS TABLE
WITH __er_forms AS MATERIALIZED (
    SELECT f.is_clusters AS found_clusters, t.is_clusters AS true_clusters, f.has_sources AND t.has_sources AS sources,
           coalesce("within", false) OR f.is_clusters OR t.is_clusters AS unordered
    FROM __er_form("found") f, __er_form(truth) t),
-- A CSV file may have a space after each comma. Where both tables have ids with such spaces, they are part of the ids.
__er_trims AS MATERIALIZED (
    SELECT true WHERE (__er_is_csv("found"::VARCHAR) OR __er_is_csv(truth::VARCHAR))
    AND NOT ((FROM __er_has_spaced_ids("found")) AND (FROM __er_has_spaced_ids(truth)))),
__er_found_pairs AS MATERIALIZED (FROM __er_distinct_pairs(
    "found", (SELECT found_clusters FROM __er_forms), (SELECT sources FROM __er_forms), (FROM __er_trims),
    (SELECT unordered FROM __er_forms))),
__er_true_pairs AS MATERIALIZED (FROM __er_distinct_pairs(
    truth, (SELECT true_clusters FROM __er_forms), (SELECT sources FROM __er_forms), (FROM __er_trims),
    (SELECT unordered FROM __er_forms))),
__er_found_members AS MATERIALIZED (FROM __er_members(
    "found", (SELECT found_clusters FROM __er_forms), (SELECT sources FROM __er_forms), (FROM __er_trims))),
__er_true_members AS MATERIALIZED (FROM __er_members(
    truth, (SELECT true_clusters FROM __er_forms), (SELECT sources FROM __er_forms), (FROM __er_trims))),
__er_counts(kind, pairs) AS (
    SELECT 'found', count(*) FROM __er_found_pairs
    UNION ALL SELECT 'found', count(*) * (count(*) - 1) // 2 FROM __er_found_members GROUP BY entity
    UNION ALL SELECT 'true', count(*) FROM __er_true_pairs
    UNION ALL SELECT 'true', count(*) * (count(*) - 1) // 2 FROM __er_true_members GROUP BY entity
    UNION ALL SELECT 'both', count(*) FROM __er_found_pairs JOIN __er_true_pairs USING (a, b)
    UNION ALL SELECT 'both', count(*) * (count(*) - 1) // 2
              FROM __er_found_members f JOIN __er_true_members t USING (id) GROUP BY f.entity, t.entity
    UNION ALL SELECT 'both', count_if(x.entity = y.entity) FROM __er_found_pairs p
              JOIN __er_true_members x ON x.id = p.a LEFT JOIN __er_true_members y ON y.id = p.b
    UNION ALL SELECT 'both', count_if(x.entity = y.entity) FROM __er_true_pairs p
              JOIN __er_found_members x ON x.id = p.a LEFT JOIN __er_found_members y ON y.id = p.b)
SELECT c.hits / nullif(c.claims, 0) AS "precision", c.hits / nullif(c.facts, 0) AS recall,
       2 * c.hits / nullif(c.claims + c.facts, 0) AS f1,
       c.hits AS true_positives, c.claims - c.hits AS false_positives, c.facts - c.hits AS false_negatives
FROM (SELECT sum(pairs) FILTER (kind = 'both')::BIGINT AS hits, sum(pairs) FILTER (kind = 'found')::BIGINT AS claims,
             sum(pairs) FILTER (kind = 'true')::BIGINT AS facts
      FROM __er_counts) c;
