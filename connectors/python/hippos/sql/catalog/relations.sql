-- The relations of PostgreSQL's catalog that psql, JDBC and SQLAlchemy read, with the columns that
-- they ask for. A project is a schema. contents.py fills the first four tables.
CREATE SCHEMA pg_catalog;
CREATE SCHEMA information_schema;

CREATE TABLE pg_catalog.hh_types (oid BIGINT, array_oid BIGINT, name VARCHAR, sql_name VARCHAR,
  bytes INTEGER, category VARCHAR, in_duckdb VARCHAR);
CREATE TABLE pg_catalog.hh_projects (oid BIGINT, name VARCHAR);
CREATE TABLE pg_catalog.hh_relations (oid BIGINT, project_oid BIGINT, project VARCHAR, name VARCHAR,
  width INTEGER, rows BIGINT, bytes BIGINT, description VARCHAR, query VARCHAR);
CREATE TABLE pg_catalog.hh_columns (relation BIGINT, number INTEGER, name VARCHAR, type BIGINT,
  digits INTEGER, scale INTEGER, description VARCHAR);

-- A macro's arguments are put in as text, so these name no column that a caller might pass.
CREATE MACRO hh_relation(wanted) AS (
  SELECT hh_r FROM (SELECT oid AS hh_oid, r AS hh_r FROM pg_catalog.hh_relations r)
  WHERE hh_oid = try_cast(wanted AS BIGINT));
CREATE MACRO pg_table_is_visible(wanted) AS lower(hh_relation(wanted).project) = lower(current_schema());
CREATE MACRO pg_table_size(wanted) AS hh_relation(wanted).bytes;
CREATE MACRO pg_relation_size(wanted) AS hh_relation(wanted).bytes;
CREATE MACRO pg_total_relation_size(wanted) AS hh_relation(wanted).bytes;
CREATE MACRO pg_get_viewdef(wanted) AS hh_relation(wanted).query,
  (wanted, pretty) AS hh_relation(wanted).query;
CREATE MACRO obj_description(wanted) AS hh_relation(wanted).description,
  (wanted, catalog) AS hh_relation(wanted).description;
CREATE MACRO col_description(wanted, place) AS (
  SELECT hh_text FROM (SELECT relation, number, description FROM pg_catalog.hh_columns)
    AS hh_c(hh_oid, hh_number, hh_text)
  WHERE hh_oid = try_cast(wanted AS BIGINT) AND hh_number = place);
CREATE MACRO to_regclass(wanted) AS CASE
  WHEN wanted::VARCHAR IN ('pg_class', 'pg_catalog.pg_class') THEN 1259
  ELSE (
    SELECT max(hh_oid) FROM (SELECT oid, project, name FROM pg_catalog.hh_relations)
      AS hh_r(hh_oid, hh_project, hh_name)
    WHERE lower(hh_project || '.' || hh_name)
      IN (lower(replace(wanted::VARCHAR, '"', '')), lower(current_schema() || '.' || replace(wanted::VARCHAR, '"', ''))))
  END;
CREATE MACRO to_regtype(wanted) AS (
  SELECT max(hh_oid) FROM (SELECT oid, name, sql_name FROM pg_catalog.hh_types)
    AS hh_t(hh_oid, hh_name, hh_sql_name)
  WHERE wanted IN (hh_name, hh_sql_name));
CREATE MACRO format_type(wanted, modifier) AS (
  SELECT hh_name
    || if(modifier > 0, format('({},{})', (modifier - 4) // 65536, (modifier - 4) % 65536), '')
    || if(hh_array = wanted, '[]', '')
  FROM (SELECT oid, array_oid, sql_name FROM pg_catalog.hh_types) AS hh_t(hh_oid, hh_array, hh_name)
  WHERE wanted IN (hh_oid, hh_array));

CREATE VIEW pg_catalog.pg_namespace AS
  SELECT oid, name AS nspname, 10 AS nspowner, NULL::VARCHAR[] AS nspacl
  FROM (FROM pg_catalog.hh_projects
    UNION ALL VALUES (11, 'pg_catalog'), (12, 'information_schema'));

CREATE VIEW pg_catalog.pg_class AS
  SELECT oid, name AS relname, project_oid AS relnamespace, 0 AS reltype, 0 AS reloftype,
    10 AS relowner, if(query IS NULL, 2, 0) AS relam, 0 AS reltablespace, bytes // 8192 AS relpages,
    rows::FLOAT AS reltuples, 0 AS reltoastrelid, false AS relhasindex, false AS relisshared,
    'p' AS relpersistence, if(query IS NULL, 'r', 'v') AS relkind, width AS relnatts,
    0 AS relchecks, false AS relhasrules, false AS relhastriggers, false AS relhassubclass,
    false AS relrowsecurity, false AS relforcerowsecurity, true AS relispopulated,
    'd' AS relreplident, false AS relispartition, NULL::VARCHAR[] AS relacl,
    NULL::VARCHAR[] AS reloptions, NULL::VARCHAR AS relpartbound
  FROM pg_catalog.hh_relations;

CREATE VIEW pg_catalog.pg_type AS
  SELECT *, 11 AS typnamespace, 10 AS typowner, 'b' AS typtype, true AS typisdefined,
    ',' AS typdelim, 0 AS typrelid, false AS typnotnull, 0 AS typbasetype, -1 AS typtypmod,
    0 AS typndims, 0 AS typcollation, NULL::VARCHAR AS typdefault, 'p' AS typstorage
  FROM (
    SELECT oid, name AS typname, bytes AS typlen, category AS typcategory, 0 AS typelem,
      array_oid AS typarray, name || 'in' AS typinput, name || 'recv' AS typreceive
    FROM pg_catalog.hh_types
    UNION ALL
    SELECT array_oid, '_' || name, -1, 'A', oid, 0, 'pg_catalog.array_in', 'array_recv'
    FROM pg_catalog.hh_types);

CREATE VIEW pg_catalog.pg_attribute AS
  SELECT relation AS attrelid, name AS attname, type AS atttypid, -1 AS attstattarget,
    typlen AS attlen, number AS attnum, (typelem <> 0)::INTEGER AS attndims,
    coalesce(digits * 65536 + scale + 4, -1) AS atttypmod, 'p' AS attstorage,
    '' AS attcompression, false AS attnotnull, false AS atthasdef, '' AS attidentity,
    '' AS attgenerated, false AS attisdropped, true AS attislocal, 0 AS attcollation,
    NULL::VARCHAR[] AS attacl, NULL::VARCHAR[] AS attoptions, NULL::VARCHAR[] AS attfdwoptions
  FROM pg_catalog.hh_columns JOIN pg_catalog.pg_type ON oid = type;

CREATE VIEW pg_catalog.pg_description AS
  SELECT objoid, 1259 AS classoid, objsubid, description
  FROM (SELECT oid AS objoid, 0 AS objsubid, description FROM pg_catalog.hh_relations
    UNION ALL SELECT relation, number, description FROM pg_catalog.hh_columns)
  WHERE description IS NOT NULL;

CREATE VIEW pg_catalog.pg_database AS
  SELECT 1 AS oid, current_database() AS datname, 10 AS datdba, 6 AS encoding,
    'c' AS datlocprovider, false AS datistemplate, true AS datallowconn, -1 AS datconnlimit,
    0 AS dattablespace, 'C' AS datcollate, 'C' AS datctype, NULL::VARCHAR AS daticulocale,
    NULL::VARCHAR[] AS datacl;
CREATE VIEW pg_catalog.pg_roles AS
  SELECT 10 AS oid, current_user() AS rolname, false AS rolsuper, true AS rolinherit,
    false AS rolcreaterole, false AS rolcreatedb, true AS rolcanlogin, false AS rolreplication,
    -1 AS rolconnlimit, NULL::TIMESTAMPTZ AS rolvaliduntil, false AS rolbypassrls;
CREATE VIEW pg_catalog.pg_user AS
  SELECT rolname AS usename, oid AS usesysid, rolsuper AS usesuper FROM pg_catalog.pg_roles;
CREATE VIEW pg_catalog.pg_am AS SELECT 2 AS oid, 'hippos' AS amname, 't' AS amtype;
CREATE VIEW pg_catalog.pg_settings AS
  SELECT name, current_setting(name) AS setting
  FROM (VALUES ('max_index_keys'), ('server_version'), ('server_version_num')) AS known(name);
CREATE VIEW pg_catalog.pg_tables AS
  SELECT project AS schemaname, name AS tablename, current_user() AS tableowner
  FROM pg_catalog.hh_relations WHERE query IS NULL;
CREATE VIEW pg_catalog.pg_views AS
  SELECT project AS schemaname, name AS viewname, current_user() AS viewowner, query AS definition
  FROM pg_catalog.hh_relations WHERE query IS NOT NULL;
CREATE VIEW pg_catalog.pg_stat_user_tables AS
  SELECT oid AS relid, project AS schemaname, name AS relname, rows AS n_live_tup
  FROM pg_catalog.hh_relations WHERE query IS NULL;

CREATE VIEW information_schema.schemata AS
  SELECT current_database() AS catalog_name, nspname AS schema_name, current_user() AS schema_owner
  FROM pg_catalog.pg_namespace;
CREATE VIEW information_schema.tables AS
  SELECT current_database() AS table_catalog, project AS table_schema, name AS table_name,
    if(query IS NULL, 'BASE TABLE', 'VIEW') AS table_type
  FROM pg_catalog.hh_relations;
CREATE VIEW information_schema.views AS
  SELECT current_database() AS table_catalog, schemaname AS table_schema, viewname AS table_name,
    definition AS view_definition
  FROM pg_catalog.pg_views;
CREATE VIEW information_schema.columns AS
  SELECT current_database() AS table_catalog, r.project AS table_schema, r.name AS table_name,
    c.name AS column_name, c.number AS ordinal_position, NULL::VARCHAR AS column_default,
    'YES' AS is_nullable, if(typelem = 0, format_type(c.type, -1), 'ARRAY') AS data_type,
    NULL::INTEGER AS character_maximum_length, c.digits AS numeric_precision,
    c.scale AS numeric_scale, 'pg_catalog' AS udt_schema, typname AS udt_name,
    'NO' AS is_identity, 'NEVER' AS is_generated
  FROM pg_catalog.hh_columns c
    JOIN pg_catalog.hh_relations r ON r.oid = c.relation
    JOIN pg_catalog.pg_type t ON t.oid = c.type;

-- There are no such things here.
CREATE TABLE pg_catalog.pg_attrdef (oid BIGINT, adrelid BIGINT, adnum BIGINT, adbin VARCHAR);
CREATE TABLE pg_catalog.pg_auth_members (roleid BIGINT, member BIGINT, grantor BIGINT,
  admin_option BOOLEAN);
CREATE TABLE pg_catalog.pg_collation (oid BIGINT, collname VARCHAR, collnamespace BIGINT);
CREATE TABLE pg_catalog.pg_constraint (oid BIGINT, conname VARCHAR, connamespace BIGINT,
  contype VARCHAR, condeferrable BOOLEAN, condeferred BOOLEAN, convalidated BOOLEAN,
  conrelid BIGINT, contypid BIGINT, conindid BIGINT, conparentid BIGINT, confrelid BIGINT,
  confupdtype VARCHAR, confdeltype VARCHAR, confmatchtype VARCHAR, conkey BIGINT[],
  confkey BIGINT[], conbin VARCHAR);
CREATE TABLE pg_catalog.pg_depend (classid BIGINT, objid BIGINT, objsubid BIGINT, refclassid BIGINT,
  refobjid BIGINT, refobjsubid BIGINT, deptype VARCHAR);
CREATE TABLE pg_catalog.pg_enum (oid BIGINT, enumtypid BIGINT, enumsortorder BIGINT,
  enumlabel VARCHAR);
CREATE TABLE pg_catalog.pg_extension (oid BIGINT, extname VARCHAR, extnamespace BIGINT,
  extversion VARCHAR);
CREATE TABLE pg_catalog.pg_index (indexrelid BIGINT, indrelid BIGINT, indnatts BIGINT,
  indnkeyatts BIGINT, indisunique BOOLEAN, indnullsnotdistinct BOOLEAN, indisprimary BOOLEAN,
  indisexclusion BOOLEAN, indisclustered BOOLEAN, indisvalid BOOLEAN, indisreplident BOOLEAN,
  indkey BIGINT[], indcollation BIGINT[], indclass BIGINT[], indoption BIGINT[], indexprs VARCHAR,
  indpred VARCHAR);
CREATE TABLE pg_catalog.pg_inherits (inhrelid BIGINT, inhparent BIGINT, inhseqno BIGINT,
  inhdetachpending BOOLEAN);
CREATE TABLE pg_catalog.pg_matviews (schemaname VARCHAR, matviewname VARCHAR, matviewowner VARCHAR,
  definition VARCHAR);
CREATE TABLE pg_catalog.pg_opclass (oid BIGINT, opcname VARCHAR, opcdefault BOOLEAN);
CREATE TABLE pg_catalog.pg_policy (oid BIGINT, polname VARCHAR, polrelid BIGINT, polcmd VARCHAR,
  polpermissive BOOLEAN, polroles BIGINT[], polqual VARCHAR, polwithcheck VARCHAR);
CREATE TABLE pg_catalog.pg_proc (oid BIGINT, proname VARCHAR, pronamespace BIGINT, proowner BIGINT,
  prokind VARCHAR, proretset BOOLEAN, prorettype BIGINT, proargtypes BIGINT[],
  proallargtypes BIGINT[], proargmodes VARCHAR[], proargnames VARCHAR[], prosrc VARCHAR);
CREATE TABLE pg_catalog.pg_publication (oid BIGINT, pubname VARCHAR, puballtables BOOLEAN);
CREATE TABLE pg_catalog.pg_publication_namespace (oid BIGINT, pnpubid BIGINT, pnnspid BIGINT);
CREATE TABLE pg_catalog.pg_publication_rel (oid BIGINT, prpubid BIGINT, prrelid BIGINT,
  prqual VARCHAR, prattrs BIGINT[]);
CREATE TABLE pg_catalog.pg_range (rngtypid BIGINT, rngsubtype BIGINT, rngmultitypid BIGINT);
CREATE TABLE pg_catalog.pg_rewrite (oid BIGINT, rulename VARCHAR, ev_class BIGINT,
  ev_enabled VARCHAR);
CREATE TABLE pg_catalog.pg_sequence (seqrelid BIGINT, seqtypid BIGINT, seqstart BIGINT,
  seqincrement BIGINT, seqmax BIGINT, seqmin BIGINT, seqcache BIGINT, seqcycle BOOLEAN);
CREATE TABLE pg_catalog.pg_statistic_ext (oid BIGINT, stxrelid BIGINT, stxname VARCHAR,
  stxnamespace BIGINT, stxstattarget BIGINT, stxkind VARCHAR[]);
CREATE TABLE pg_catalog.pg_tablespace (oid BIGINT, spcname VARCHAR);
CREATE TABLE pg_catalog.pg_trigger (oid BIGINT, tgrelid BIGINT, tgparentid BIGINT, tgname VARCHAR,
  tgenabled VARCHAR, tgisinternal BOOLEAN, tgconstraint BIGINT);
CREATE TABLE information_schema.table_constraints (constraint_catalog VARCHAR,
  constraint_schema VARCHAR, constraint_name VARCHAR, table_catalog VARCHAR, table_schema VARCHAR,
  table_name VARCHAR, constraint_type VARCHAR);
CREATE TABLE information_schema.key_column_usage (constraint_catalog VARCHAR,
  constraint_schema VARCHAR, constraint_name VARCHAR, table_catalog VARCHAR, table_schema VARCHAR,
  table_name VARCHAR, column_name VARCHAR, ordinal_position BIGINT);
CREATE TABLE information_schema.routines (routine_catalog VARCHAR, routine_schema VARCHAR,
  routine_name VARCHAR, routine_type VARCHAR);
