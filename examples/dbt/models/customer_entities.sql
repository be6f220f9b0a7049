SELECT id AS customer_id, entity_id
FROM {{ erduck.er('er_dedupe', ref('crm')) }}
