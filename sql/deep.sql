CREATE OR REPLACE TEMP MACRO er_similarity($parameters) AS TABLE
WITH $job
SELECT x.id AS a_id, y.id AS b_id, r.similarity
FROM __er_result r
JOIN __er_a x ON x.slot = r.a
JOIN __er_b y ON y.slot = r.b
ORDER BY r.position ASC;

CREATE OR REPLACE TEMP MACRO er_select($parameters) AS TABLE
WITH $job
SELECT r.name, r.kl, r.rank
FROM __er_result r
ORDER BY r.position ASC;

CREATE OR REPLACE TEMP MACRO er_library_add($parameters) AS TABLE
WITH $job
SELECT r.name, r.a_rows, r.b_rows, r.matches, r.built_in
FROM __er_result r
ORDER BY r.position ASC;

CREATE OR REPLACE TEMP MACRO er_library($parameters) AS TABLE
WITH $job
SELECT r.name, r.a_rows, r.b_rows, r.matches, r.built_in
FROM __er_result r
ORDER BY r.position ASC;

CREATE OR REPLACE TEMP MACRO er_library_drop($parameters) AS TABLE
WITH $job
SELECT r.name, r.dropped
FROM __er_result r
ORDER BY r.position ASC;

CREATE OR REPLACE TEMP MACRO er_train($parameters) AS TABLE
WITH $job
SELECT r.name, r.epoch, r.loss, r.validation_loss
FROM __er_result r
ORDER BY r.position ASC;
