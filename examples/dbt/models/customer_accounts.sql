SELECT a_id AS customer_id, b_id AS account_id, score
FROM er_link(
    '{{ ref("crm") }}', '{{ ref("billing") }}',
    relation := 'one_to_one', exclude := ['since', 'balance']
)
