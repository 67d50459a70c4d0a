-- PostgreSQL's functions that clients call without naming any relation of the catalog.
CREATE MACRO version() AS 'PostgreSQL 15.0 (Hungry Hippos)';
CREATE MACRO current_database() AS getvariable('hh_database')::VARCHAR;
CREATE MACRO current_catalog() AS current_database();
CREATE MACRO current_schema() AS getvariable('hh_schema')::VARCHAR;
CREATE MACRO current_schemas(implicit) AS
  CASE WHEN implicit THEN ['pg_catalog', current_schema()] ELSE [current_schema()] END;
CREATE MACRO current_user() AS getvariable('hh_user')::VARCHAR;
CREATE MACRO session_user() AS current_user();
CREATE MACRO current_role() AS current_user();
CREATE MACRO current_setting(name) AS CASE lower(name)
    WHEN 'server_version' THEN '15.0'
    WHEN 'server_version_num' THEN '150000'
    WHEN 'default_table_access_method' THEN 'hippos'
    WHEN 'max_index_keys' THEN '32'
    WHEN 'standard_conforming_strings' THEN 'on'
    WHEN 'transaction_isolation' THEN 'read committed'
    WHEN 'search_path' THEN current_schema()
    WHEN 'timezone' THEN system.main.current_setting('TimeZone')
    ELSE error('there is no setting ' || name || ' here')
  END,
  (name, missing_ok) AS CASE WHEN lower(name) = 'server_version_num' THEN '150000' END;
CREATE MACRO pg_backend_pid() AS 0;
CREATE MACRO pg_is_in_recovery() AS false;
CREATE MACRO pg_encoding_to_char(encoding) AS 'UTF8';
CREATE MACRO pg_get_userbyid(oid) AS current_user();
CREATE MACRO pg_type_is_visible(oid) AS true;
CREATE MACRO pg_function_is_visible(oid) AS true;
CREATE MACRO pg_collation_is_visible(oid) AS true;
CREATE MACRO pg_relation_is_publishable(oid) AS false;
CREATE MACRO quote_ident(name) AS
  if(regexp_full_match(name, '[a-z_][a-z0-9_]*'), name, '"' || replace(name, '"', '""') || '"');
CREATE MACRO array_upper(list, dimension) AS nullif(len(list), 0);
CREATE MACRO pg_get_keywords() AS TABLE SELECT keyword_name AS word FROM duckdb_keywords();

-- There is nothing for these to describe.
CREATE MACRO pg_get_expr(tree, oid) AS NULL::VARCHAR, (tree, oid, pretty) AS NULL::VARCHAR;
CREATE MACRO pg_get_indexdef(oid) AS NULL::VARCHAR, (oid, number, pretty) AS NULL::VARCHAR;
CREATE MACRO pg_get_constraintdef(oid) AS NULL::VARCHAR, (oid, pretty) AS NULL::VARCHAR;
CREATE MACRO pg_get_triggerdef(oid) AS NULL::VARCHAR, (oid, pretty) AS NULL::VARCHAR;
CREATE MACRO pg_get_ruledef(oid) AS NULL::VARCHAR, (oid, pretty) AS NULL::VARCHAR;
CREATE MACRO pg_get_partkeydef(oid) AS NULL::VARCHAR;
CREATE MACRO pg_get_statisticsobjdef_columns(oid) AS NULL::VARCHAR;
CREATE MACRO pg_get_function_result(oid) AS NULL::VARCHAR;
CREATE MACRO pg_get_function_arguments(oid) AS NULL::VARCHAR;
CREATE MACRO pg_get_serial_sequence(relation, name) AS NULL::VARCHAR;
CREATE MACRO shobj_description(oid, catalog) AS NULL::VARCHAR;
CREATE MACRO _pg_expandarray(list) AS {'x': list[1], 'n': 1};

CREATE TYPE name AS VARCHAR;
CREATE TYPE regclass AS VARCHAR;
CREATE TYPE regtype AS VARCHAR;
CREATE TYPE regnamespace AS VARCHAR;
CREATE TYPE regproc AS VARCHAR;
