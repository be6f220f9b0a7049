SELECT id AS customer_id, entity_id
FROM er_dedupe('{{ ref("crm") }}')
