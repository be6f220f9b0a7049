{#
  Calls an erduck function as a subquery: erduck.er('er_link', ref('a'), ref('b'), threshold=0.8, labels=ref('labels')).
  A relation gets a name in a WITH clause, since dbt may render it as a subquery or a file. Other values become literals.
#}
{% macro er(function) -%}
  {%- set tables, arguments = [], [] -%}
  {%- for value in varargs -%}
    {%- do arguments.append(erduck.argument(value, tables)) -%}
  {%- endfor -%}
  {%- for name, value in kwargs.items() -%}
    {%- do arguments.append('"' ~ name ~ '" := ' ~ erduck.argument(value, tables)) -%}
  {%- endfor -%}
  ({% if tables %}WITH {{ tables | join(', ') }} {% endif %}SELECT * FROM {{ function }}({{ arguments | join(', ') }}))
{%- endmacro %}

{% macro argument(value, tables) -%}
  {%- if value is none -%}
    {{ return('NULL') }}
  {%- elif value is string -%}
    {{ return("'" ~ value | replace("'", "''") ~ "'") }}
  {%- elif value is boolean or value is number -%}
    {{ return(value | string) }}
  {%- elif value.identifier is defined and value.render is defined -%}
    {%- set name = 'er_' ~ (tables | length + 1) ~ '_' ~ modules.re.sub('\W', '_', value.identifier or 'table') -%}
    {%- do tables.append(name ~ ' AS (SELECT * FROM ' ~ value ~ ')') -%}
    {{ return("'" ~ name ~ "'") }}
  {%- else -%}
    {%- set items = [] -%}
    {%- for item in value -%}
      {%- set key = erduck.argument(item, tables) -%}
      {%- do items.append(key ~ ': ' ~ erduck.argument(value[item], tables) if value is mapping else key) -%}
    {%- endfor -%}
    {{ return(('{%s}' if value is mapping else '[%s]') % items | join(', ')) }}
  {%- endif -%}
{%- endmacro %}
