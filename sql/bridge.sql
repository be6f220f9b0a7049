-- The plumbing under every function. Python has no table functions, so a macro talks to its job through three
-- volatile scalar functions, __er_text, __er_integer and __er_real, which differ only in the type that they return.
-- A macro's parameter shadows any column of its name, so parameters here have a prefix and columns are qualified.

-- A job reports a fault as a value, because DuckDB would append a Python exception's traceback.
CREATE OR REPLACE TEMP MACRO __er_checked(__reply) AS
if(starts_with(__reply, '!'), error(__reply[2:]), __reply);

-- For a message that SQL writes. A name or a value in it could command the terminal that shows it.
CREATE OR REPLACE TEMP MACRO __er_error(__message) AS
error(regexp_replace(__message, '[\p{Cc}\x{61c}\x{200e}\x{200f}\x{2028}-\x{202e}\x{2066}-\x{2069}]', '?', 'g'));

CREATE OR REPLACE TEMP MACRO __er_as_text(__value) AS
if(regexp_matches(typeof(__value), '^(STRUCT|MAP|TUPLE|VARIANT)|\]$'), to_json(__value)::VARCHAR, __value::VARCHAR);

-- An id as text, such that 7, 7.0 and '7' agree, and 'a' and 'A' differ whatever the default collation.
CREATE OR REPLACE TEMP MACRO __er_key(__value) AS
if(regexp_matches(typeof(__value), '^(DOUBLE|FLOAT|DECIMAL)'),
   regexp_replace(__value::VARCHAR, '(\.\d*[1-9])0+$|\.0+$', '\1'), __er_as_text(__value)) COLLATE C;

CREATE OR REPLACE TEMP MACRO __er_is_named_id(__column, __id) AS lower(__column) = lower(coalesce(__id, 'id'));

-- customer_id, "Order Key", customerId or CustomerID, but neither paid nor MONKEY.
CREATE OR REPLACE TEMP MACRO __er_is_like_a_key(__column, __id) AS
__id IS NULL AND regexp_matches(__column, '(?i:(^|[ _.-])(id|key|uuid|guid)) *$|[a-z0-9](Id|ID|Key)$');

CREATE OR REPLACE TEMP MACRO __er_name(__table) AS coalesce(__table::VARCHAR, '__er_none');

-- Column names as JSON in lower case, so that an option of the wrong type binds and the job can say what is wrong.
CREATE OR REPLACE TEMP MACRO __er_names(__names, __exact, __others) AS
if(__exact IS NULL AND __others IS NULL, lower(to_json(__names)), NULL);

CREATE OR REPLACE TEMP MACRO __er_is_sent(__column, __only, __without) AS
coalesce(json_contains(__only, to_json(lower(__column))), true)
AND NOT coalesce(json_contains(__without, to_json(lower(__column))), false);

-- A table's columns, then __er_id and the whole row as __er_record. COLUMNS may not match nothing, so each step
-- matches the fallback too. It comes last, and of several columns with one name only the first keeps it.
CREATE OR REPLACE TEMP MACRO __er_identified(__table, __id) AS TABLE
SELECT *, COLUMNS(lambda __c: __er_is_named_id(__c, __id) OR __c = '__er_fallback') AS __er_id
FROM (SELECT *, COLUMNS(lambda __c: __er_is_like_a_key(__c, __id) OR __c = '__er_number') AS __er_fallback
      FROM (SELECT *, __er_row AS __er_record, row_number() OVER () AS __er_number
            FROM query_table(__table) __er_row));

CREATE OR REPLACE TEMP MACRO __er_quoted(__text) AS
coalesce('''' || replace(__text::VARCHAR, '''', '''''') || '''', 'NULL');

CREATE OR REPLACE TEMP MACRO __er_is_csv(__table) AS regexp_matches(__table, '(?i)\.[ct]sv(\.(gz|zst))?$');

CREATE OR REPLACE TEMP MACRO __er_is_json(__table) AS regexp_matches(__table, '(?i)\.(json|jsonl|ndjson)(\.(gz|zst))?$');

-- The start of a CSV file as it is written, to hold against what DuckDB made of it. For a JSON file, one line if it has
-- a row. NULL for any other table. There may be no such file, as a table can be named staging.csv.
CREATE OR REPLACE TEMP MACRO __er_first_lines(__table) AS TABLE
FROM query(format(CASE
    WHEN __er_is_csv(__table) THEN 'SELECT coalesce(list(coalesce(line::VARCHAR, '''')), []) FROM (
        FROM read_csv({}, columns = struct_pack(line := ''VARCHAR''), delim = '''', quote = '''', escape = '''', header = false,
                      auto_detect = false, strict_mode = false, ignore_errors = true, allow_empty = true) LIMIT 60
        ) t(line)'
    WHEN __er_is_json(__table) THEN 'SELECT coalesce(list(''a row''), []) FROM (
        FROM read_json_objects({}, allow_empty = true) LIMIT 1)'
    ELSE 'SELECT NULL' END, __er_quoted(__table)));

CREATE OR REPLACE TEMP MACRO __er_describe(__table, __id, __only, __without) AS TABLE
SELECT json_array(list(json_array(__er_t.column_name, __er_t.column_type,
                                  __er_is_named_id(__er_t.column_name, __id), __er_is_like_a_key(__er_t.column_name, __id),
                                  __er_is_sent(__er_t.column_name, __only, __without))),
                  (FROM __er_first_lines(__table))) AS "schema"
FROM (DESCRIBE FROM query_table(__table)) __er_t;

-- For a function that opens no job to check its files. One row, or the fault.
CREATE OR REPLACE TEMP MACRO __er_check_file(__table, __id) AS TABLE
FROM query(if(__er_is_csv(__table) OR __er_is_json(__table), format(
    'SELECT __er_checked(reply) IS NOT NULL AS is_sound
     FROM (SELECT __er_text(''check'', json_array({0}, "schema")::VARCHAR) AS reply FROM __er_describe({0}, {1}, NULL, NULL))',
    __er_quoted(__table), __er_quoted(__id)), 'SELECT true AS is_sound'));

CREATE OR REPLACE TEMP MACRO __er_column_types(__table) AS TABLE
SELECT list([__er_t.column_name, __er_t.column_type]) FROM (DESCRIBE FROM query_table(__er_name(__table))) __er_t;

-- Rows leave as columns of text, the id last. Each gets a slot number, by which the result finds it again, so ids and
-- rows keep their types. DuckDB stores `record` only if the query reads it.
CREATE OR REPLACE TEMP MACRO __er_send(__argument, __table, __id, __only, __without) AS TABLE
SELECT __er_integer('rows', (FROM __er_job), __argument, UNPACK(__er_as_text(COLUMNS(* EXCLUDE (__er_record))))) AS slot,
       __er_t.__er_id AS id, __er_t.__er_record AS record
FROM (SELECT COLUMNS(lambda __c: if(starts_with(__c, '__er_'), __c IN ('__er_record', '__er_id'),
                                    __er_is_sent(__c, __only, __without)))
      FROM __er_identified(__table, __id)) __er_t;

-- One query per table of a list, as text for query(). Given the whole list, query_table would mix the tables' types.
CREATE OR REPLACE TEMP MACRO __er_each(__query, __argument, __tables, __ids, __id, __only, __without) AS
array_to_string(list_transform(range(greatest(json_array_length(__tables)::BIGINT, 1)), lambda __n: format(
    __query, __n, __argument, concat_ws(', ',
        __er_quoted(coalesce(json_extract_string(__tables, __n), '__er_none')),
        __er_quoted(coalesce(json_extract_string(__ids, __n), __id::VARCHAR)),
        __er_quoted(__only), __er_quoted(__without)))), ' UNION ALL ');

CREATE OR REPLACE TEMP MACRO __er_describe_each(__argument, __tables, __ids, __id, __only, __without) AS
__er_each('SELECT {0} AS number, * FROM __er_describe({2})', __argument, __tables, __ids, __id, __only, __without);

CREATE OR REPLACE TEMP MACRO __er_send_each(__argument, __tables, __ids, __id, __only, __without) AS
__er_each('SELECT slot FROM __er_send(''{1} {0}'', {2})', __argument, __tables, __ids, __id, __only, __without);

CREATE OR REPLACE TEMP MACRO "__er: store a view over an erduck function in a table, or name it in a WITH clause"(
    __function, __options, __schemas) AS TABLE
SELECT __er_checked(__er_t.reply)::BIGINT
FROM (SELECT __er_text('open', json_array(
    __function, __options, __schemas, current_connection_id(), current_query_id(), current_setting('threads'),
    current_setting('memory_limit'), current_setting('temp_directory'), current_setting('home_directory'),
    current_setting('max_temp_directory_size'), current_setting('temp_file_encryption')
    )::VARCHAR) AS reply) __er_t;

-- A row per row of the result. The endless table makes DuckDB poll once per chunk until there is a reply, and between
-- chunks it notices an interrupt. Unlike range, repeat reports no progress, so DuckDB's own bar yields to erduck's.
CREATE OR REPLACE TEMP MACRO __er_wait(__job, __rows_sent) AS TABLE
SELECT __er_t.job, unnest(range(__er_checked(__er_t.reply)::BIGINT)) AS position
FROM (FROM (SELECT __job AS job, __er_text('poll', __job, __rows_sent, __er_t.turn) AS reply
            FROM repeat(0::BIGINT, 1_000_000_000_000_000) __er_t(turn)) __er_t
      WHERE __er_t.reply IS NOT NULL LIMIT 1) __er_t;
