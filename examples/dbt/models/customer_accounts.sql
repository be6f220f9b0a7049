SELECT a_id AS customer_id, b_id AS account_id, score
FROM {{ erduck.er('er_link', ref('crm'), source('files', 'billing'), relation='one_to_one', exclude=['since', 'balance']) }}
