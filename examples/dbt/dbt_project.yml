# In this folder, run: dbt deps && dbt build
name: shop
profile: shop
seed-paths: ["../etl"]
models:
  shop:
    # A view would link again at each use, and only on connections that have erduck loaded.
    +materialized: table
flags:
  send_anonymous_usage_stats: false
