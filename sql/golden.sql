-- er_golden writes its query as text, because the rules decide the types of its columns.

CREATE OR REPLACE TEMP MACRO __er_has_value(__value) AS
coalesce(NOT regexp_full_match(__value::VARCHAR, '(?i)[\s?.-]*|\s*(n/a|null|unknown)\s*|\[\]'), false);

CREATE OR REPLACE TEMP MACRO __er_quoted_name(__name) AS '"' || replace(__name, '"', '""') || '"';

CREATE OR REPLACE TEMP MACRO __er_text_value(__value) AS
if(regexp_full_match(typeof(__value), '(?s)VARCHAR[^\[]*|JSON|ENUM.*\)') AND __er_has_value(__value), __value::VARCHAR, NULL);

-- Text sorts 10 before 9 and 8/13/2019 after 12/1/2019, so Python reads it. A map per row, for __er_reading.
CREATE OR REPLACE TEMP MACRO __er_read_cells($parameters) AS TABLE
WITH $job
SELECT x.member AS __er_member,
       map(list(x.rule || ' ' || x.name), list({'place': r.place, 'amount': r.amount})) AS __er_readings
FROM __er_result r JOIN __er_cells x ON x.slot = r.cell GROUP BY x.member;

-- NULL unless the column is text that holds dates or amounts. The place is NULL for a value that is neither.
CREATE OR REPLACE TEMP MACRO __er_reading(__readings, __rule, __column) AS __readings[__rule || ' ' || alias(__column)];

-- What to order a row by, after the place of its reading.
CREATE OR REPLACE TEMP MACRO __er_unread(__reading, __value) AS
if(__reading IS NULL AND __er_has_value(__value), __value, NULL);

CREATE OR REPLACE TEMP MACRO __er_sum(__value VARCHAR, __amount, __rank) AS sum(__amount::DECIMAL(38, 15))::VARCHAR::DOUBLE,
                                     (__value, __amount, __rank) AS sum(__value ORDER BY __rank ASC);

CREATE OR REPLACE TEMP MACRO __er_quoted_list(__texts) AS
'[' || array_to_string(list_transform(coalesce(__texts, []), lambda __text: __er_quoted(__text)), ', ') || ']::VARCHAR[]';

-- The query for the cells that one rule needs read, or NULL if it needs none.
CREATE OR REPLACE TEMP MACRO __er_golden_cells(__rule, __columns, __without) AS
if(lower(__rule) IN ('min', 'max', 'sum', 'newest_by'), format(
    'FROM (SELECT __er_member AS member, __er_entity AS entity, {0} AS rule, unnest([UNPACK(alias(COLUMNS({1})))]) AS name,
                  unnest([UNPACK(__er_text_value(COLUMNS({1})))]) AS value FROM __er_members)
     WHERE value IS NOT NULL AND NOT list_contains({2}, lower(name))',
    __er_quoted(lower(__rule)), __columns, __er_quoted_list(__without)), NULL);

-- The query for the members with their readings. It opens a job only if some rule needs one.
CREATE OR REPLACE TEMP MACRO __er_golden_read(__rule, __rules, __newest_by) AS
coalesce('WITH __er_members AS MATERIALIZED (SELECT *, row_number() OVER () AS __er_member FROM __er_given_rows),
          __er_wanted AS (' || nullif(array_to_string([
    __er_golden_cells(if(__newest_by IS NULL, NULL, 'newest_by'), '[' || __er_quoted(__newest_by) || ']', NULL),
    __er_golden_cells(__rule, 'lambda __c: NOT starts_with(__c, ''__er_'')', json_keys(lower(__rules)))
    ] || list_transform(json_keys(__rules), lambda __column, __n:
        __er_golden_cells(json_extract_string(__rules, '$.*')[__n], '[' || __er_quoted(__column) || ']', NULL)),
    ' UNION ALL '), '') || ') FROM __er_members LEFT JOIN __er_read_cells(''__er_wanted'') USING (__er_member)',
    'SELECT *, NULL AS __er_member, NULL AS __er_readings FROM __er_given_rows');

-- The aggregate for one rule. Rows are ranked within their entity, and the better rank wins a tie. No FILTER is used,
-- as DuckDB would apply the condition on every one of the COLUMNS to each.
CREATE OR REPLACE TEMP MACRO __er_golden_rule(__rule, __column, __newest_by, __prefer) AS
format(CASE lower(__rule)
    WHEN 'most_common' THEN 'coalesce(mode(if({1}, {0}, NULL) ORDER BY __er_rank ASC), arg_min({0}, __er_rank))'
    WHEN 'longest' THEN 'arg_min({0}, (NOT {1}, -length({0}::VARCHAR), __er_rank))'
    WHEN 'newest' THEN if(__newest_by IS NOT NULL, 'arg_min({0}, (NOT {1}, __er_age, __er_rank))',
        error('The rule ''newest'' needs the column that dates a row, as in newest_by := ''updated_at''.'))
    WHEN 'oldest' THEN if(__newest_by IS NOT NULL, 'arg_min({0}, (NOT {1}, __er_youth, __er_rank))',
        error('The rule ''oldest'' needs the column that dates a row, as in newest_by := ''updated_at''.'))
    WHEN 'min' THEN 'if(count(({2}).place) > 0, arg_min({0}, (({2}).place IS NULL, ({2}).place, __er_rank)),
                        min(if({1}, {0}, NULL)))'
    WHEN 'max' THEN 'if(count(({2}).place) > 0, arg_min({0}, (({2}).place IS NULL, -({2}).place, __er_rank)),
                        max(if({1}, {0}, NULL)))'
    WHEN 'sum' THEN '__er_sum({0}, ({2}).amount, __er_rank)'
    WHEN 'preferred' THEN if(__prefer IS NOT NULL, 'arg_min({0}, (NOT {1}, __er_rank))',
        error('The rule ''preferred'' needs the sources in order, as in prefer := [''crm'', ''billing''].'))
    WHEN 'list' THEN 'list_sort(list_distinct(list(if({1}, {0}, NULL))), ''ASC'')'
    ELSE __er_error(format('A rule must be ''most_common'', ''longest'', ''newest'', ''oldest'', ''preferred'', '
                      || '''min'', ''max'', ''sum'' or ''list'', not {}.',
                      __er_quoted(__rule)))
END, __column, '__er_has_value(' || __column || ')',
format('__er_reading(__er_readings, {}, {})', __er_quoted(lower(__rule)), __column));

-- A name or a list of names, as a list.
CREATE OR REPLACE TEMP MACRO __er_as_list(__names) AS
if(json_type(to_json(__names)) = 'ARRAY', to_json(__names) ->> '$[*]', [to_json(__names) ->> '$']);

-- A row's source is in the named column. Failing that, one table may have a column `source`; else it is the table's name.
CREATE OR REPLACE TEMP MACRO __er_golden_rows(__tables, __names, __ids, __id, __source) AS
array_to_string(list_transform(__tables, lambda __table, __n: format(
    'SELECT unnest(__er_t.__er_record), __er_key({0}) AS __er_key, {1} AS __er_table,
            {2}::VARCHAR AS __er_source, rank() OVER (ORDER BY {0} ASC) AS __er_place
     FROM (SELECT *, {3} AS __er_name, {3} AS source FROM __er_identified({4}, {5})) __er_t
     WHERE (FROM __er_check_file({4}, {5}))',
    __er_quoted_name(coalesce(nullif(coalesce(__ids[__n], __id), ''), '__er_id')),
    __n,
    __er_quoted_name(coalesce(__source, if(len(__tables) = 1 AND __names[1] IS NULL, 'source', '__er_name'))),
    __er_quoted(coalesce(__names[__n], __table)),
    __er_quoted(__table),
    __er_quoted(coalesce(__ids[__n], __id)))),
    ' UNION ALL BY NAME ');

-- The rows that have an entity. The output of er_resolve names a row by source and id, and any other by id alone.
CREATE OR REPLACE TEMP MACRO __er_golden_members(__rows, __entities) AS TABLE
WITH __er_all AS (FROM query(__rows)),
-- A CSV file may have a space after each comma. An id or a source that the rows have as written keeps its spaces.
__er_given AS MATERIALIZED (
    SELECT if(NOT __er_is_csv(__entities) OR __er_key(e.id) IN (SELECT __er_key FROM __er_all),
              __er_key(e.id), trim(__er_key(e.id))) AS key,
           if(NOT __er_is_csv(__entities) OR e.source::VARCHAR IN (SELECT __er_source FROM __er_all),
              e.source::VARCHAR, trim(e.source::VARCHAR)) AS source, e.entity_id
    FROM (SELECT *, NULL AS source, NULL AS id, NULL AS entity_id FROM query_table(__entities)) e),
__er_rows AS (SELECT *, if((SELECT count(source) FROM __er_given) > 0, __er_source, '') AS __er_scope FROM __er_all),
__er_joined AS MATERIALIZED (
    SELECT r.*, e.entity_id AS __er_entity
    FROM __er_rows r LEFT JOIN __er_given e ON e.key = r.__er_key AND coalesce(e.source, '') = r.__er_scope),
__er_faults(place, message) AS (
    SELECT 1, format('The entities table ''{}'' needs the columns id and entity_id, but its columns are {}.',
                     __entities, string_agg(c.column_name, ', '))
    FROM (DESCRIBE FROM query_table(__entities)) c
    HAVING count_if(lower(c.column_name) IN ('id', 'entity_id')) < 2 AND (FROM __er_check_file(__entities, NULL))
    UNION ALL
    SELECT 2, format('The id ''{}'' occurs more than once in the rows or in ''{}''. Name a column with one value per row '
                     || 'with id := ''column''.', __er_key, __entities)
    FROM __er_joined WHERE __er_entity IS NOT NULL GROUP BY __er_scope, __er_key HAVING count(*) > 1
    UNION ALL
    SELECT 3, format('No row of ''{}'' is in ''{}''. Pass the id :=, ids := and names := that made the entities.',
                     min(__er_source), __entities)
    FROM __er_joined GROUP BY __er_table HAVING count(__er_entity) = 0 AND EXISTS (FROM __er_given))
FROM __er_joined WHERE __er_entity IS NOT NULL
UNION ALL BY NAME
SELECT NULL AS __er_entity FROM (SELECT arg_min(message, (place, message)) AS message FROM __er_faults)
WHERE if(message IS NULL, false, __er_error(message));

-- What orders the rows by their dates, in that direction.
CREATE OR REPLACE TEMP MACRO __er_golden_order(__newest_by, __direction) AS
if(__newest_by IS NULL, '__er_entity', format(
    '(__er_reading(__er_readings, ''newest_by'', {0})).place {1} NULLS LAST,
     __er_unread(__er_reading(__er_readings, ''newest_by'', {0}), {0}) {1} NULLS LAST',
    __er_quoted_name(__newest_by), __direction));

CREATE OR REPLACE TEMP MACRO __er_golden_query(__rows, __entities, __rule, __rules, __newest_by, __prefer) AS
format('
    WITH __er_given_rows AS (FROM __er_golden_members({0}, {1})),
    __er_ranked AS (
        SELECT *, row_number() OVER (PARTITION BY __er_entity ORDER BY list_position({2}, __er_source) ASC NULLS LAST,
                                     {3}, __er_filled DESC, __er_table ASC, __er_place ASC) AS __er_rank,
                  rank() OVER (PARTITION BY __er_entity ORDER BY {3}) AS __er_age,
                  rank() OVER (PARTITION BY __er_entity ORDER BY {8}) AS __er_youth
        FROM (SELECT *, list_count(list_filter([UNPACK(__er_has_value({4}))], lambda __has: __has)) AS __er_filled
              FROM ({9})))
    SELECT __er_entity AS entity_id, {4} FROM (
        SELECT * {7} FROM (SELECT __er_entity, {5} AS "\0" {6} FROM __er_ranked GROUP BY __er_entity))
    ORDER BY __er_entity ASC',
    __er_quoted(__rows),
    __er_quoted(__entities),
    __er_quoted_list(__prefer),
    __er_golden_order(__newest_by, 'DESC'),
    'COLUMNS(lambda __c: NOT starts_with(__c, ''__er_''))',
    __er_golden_rule(coalesce(__rule, 'most_common'), 'COLUMNS(* EXCLUDE (__er_key, __er_table, __er_source, __er_place, '
        || '__er_scope, __er_entity, __er_filled, __er_rank, __er_age, __er_youth, __er_member, __er_readings))',
        __newest_by, __prefer),
    array_to_string(list_transform(json_keys(__rules), lambda __column, __n: format(', {} AS __er_ruled_{}',
        __er_golden_rule(json_extract_string(__rules, '$.*')[__n], __er_quoted_name(__column), __newest_by, __prefer),
        __n)), ''),
    coalesce('REPLACE (' || nullif(array_to_string(list_transform(json_keys(__rules), lambda __column, __n:
        format('__er_ruled_{} AS {}', __n, __er_quoted_name(__column))), ', '), '') || ')', ''),
    __er_golden_order(__newest_by, 'ASC'),
    __er_golden_read(__rule, __rules, __newest_by));

CREATE OR REPLACE TEMP MACRO er_golden($parameters) AS TABLE
FROM query(__er_golden_query(
    __er_golden_rows(__er_as_list(t), __er_as_list("names"), __er_as_list(ids), id::VARCHAR, "source"::VARCHAR),
    entities::VARCHAR, "rule"::VARCHAR,
    if(coalesce(json_type(to_json(rules)), 'OBJECT') = 'OBJECT', coalesce(to_json(rules), '{}'),
       error('rules must give a rule per column, as in rules := {''phone'': ''longest''}.')),
    newest_by::VARCHAR, if(prefer IS NULL, NULL, __er_as_list(prefer))));
