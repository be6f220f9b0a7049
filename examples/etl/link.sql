-- From two CSV files to a linked Parquet file. In the project's root folder, run:
--     erduck -f examples/etl/link.sql
CREATE TABLE crm AS FROM 'examples/etl/crm.csv';
CREATE TABLE billing AS FROM 'examples/etl/billing.csv';

-- A table, because a view would link again at each use. The relation is pinned so that new data cannot change it.
CREATE TABLE links AS
FROM er_link('crm', 'billing', relation := 'one_to_one', keep := 'a', exclude := ['since', 'balance']);

COPY (SELECT unnest(a), b.account_id, b.balance, score FROM links ORDER BY a_id) TO 'linked.parquet';

SELECT customer_id, name, account_id, balance, round(score, 2) AS score FROM 'linked.parquet';
