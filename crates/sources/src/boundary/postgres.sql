-- Every way in which role $1 could change the answer of query $4, which reads the relations $2 and
-- resolves names in the schemas $3. A row is: rank, object (only if the catalog cannot tell), what, fix.
WITH RECURSIVE
-- MEMBER includes the roles that it does not inherit from, since it can SET ROLE to them.
agent AS (
  SELECT r.* FROM pg_roles me, pg_roles r WHERE me.rolname = $1::text AND pg_has_role(me.oid, r.oid, 'MEMBER')
),
rules AS (
  SELECT w.ev_class AS owner, w.ev_type = '1' AS is_view, d.refclassid, d.refobjid
  FROM pg_rewrite w JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid
  WHERE d.refobjid <> w.ev_class
),
reads(oid) AS (
  SELECT unnest($2::oid[])
  UNION
  SELECT e.part FROM reads JOIN (
    SELECT inhparent, inhrelid FROM pg_inherits
    UNION ALL SELECT owner, refobjid FROM rules WHERE is_view AND refclassid = 'pg_class'::regclass
  ) e(whole, part) ON e.whole = reads.oid
),
-- A write to `entry` with one of `privileges` (on one of `columns`, if set) can change `target`.
edges(target, entry, via, privileges, columns) AS (
  SELECT inhrelid, inhparent, ', a parent table of what is read', ARRAY['INSERT', 'UPDATE', 'DELETE', 'TRUNCATE'], NULL::int2[]
  FROM pg_inherits
  UNION ALL
  SELECT conrelid, confrelid, ', whose changes cascade by a foreign key',
         array_remove(ARRAY[CASE WHEN confupdtype IN ('c', 'n', 'd') THEN 'UPDATE' END,
                            CASE WHEN confdeltype IN ('c', 'n', 'd') THEN 'DELETE' END], NULL), confkey
  FROM pg_constraint WHERE contype = 'f' AND (confupdtype IN ('c', 'n', 'd') OR confdeltype IN ('c', 'n', 'd'))
  UNION ALL
  -- Views and rules act with their owner's rights, so the agent's own give it nothing new.
  SELECT refobjid, owner, CASE WHEN is_view THEN ', an updatable view' ELSE ', which has a rule' END,
         ARRAY['INSERT', 'UPDATE', 'DELETE'], NULL
  FROM rules JOIN pg_class c ON c.oid = owner
  WHERE refclassid = 'pg_class'::regclass AND c.relowner NOT IN (SELECT oid FROM agent)
    AND NOT (is_view AND coalesce(c.reloptions && ARRAY['security_invoker=true', 'security_invoker=on'], false))
),
reach(oid, via, privileges, columns) AS (
  SELECT oid, '', ARRAY['INSERT', 'UPDATE', 'DELETE', 'TRUNCATE', 'TRIGGER'], NULL::int2[] FROM reads
  UNION
  SELECT e.entry, e.via, e.privileges, e.columns FROM reach JOIN edges e ON e.target = reach.oid
  WHERE e.via <> ', an updatable view' OR pg_relation_is_updatable(e.entry, true) <> 0
),
-- A write to `oid` with one of `privileges` fires a trigger that runs with another role's rights.
fires(function, oid, privileges) AS (
  SELECT tgfoid, tgrelid, ARRAY['INSERT', 'UPDATE', 'DELETE', 'TRUNCATE']
  FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid WHERE prosecdef
  UNION
  -- A cascade runs BEFORE triggers as their table's owner. In tgtype, 2 is BEFORE, 8 DELETE and 16 UPDATE.
  SELECT tgfoid, confrelid, array_remove(ARRAY[
           CASE WHEN confupdtype IN ('c', 'n', 'd') AND tgtype & 16 > 0 THEN 'UPDATE' END,
           CASE WHEN confdeltype = 'c' AND tgtype & 8 > 0 OR confdeltype IN ('n', 'd') AND tgtype & 16 > 0 THEN 'DELETE' END], NULL)
  FROM pg_trigger JOIN pg_constraint ON conrelid = tgrelid AND contype = 'f' JOIN pg_class c ON c.oid = tgrelid
  WHERE tgtype & 2 > 0 AND relowner NOT IN (SELECT oid FROM agent)
  UNION
  SELECT function, e.entry, e.privileges FROM fires JOIN edges e ON e.target = fires.oid
  WHERE fires.privileges <> '{}' AND (e.via <> ', an updatable view' OR pg_relation_is_updatable(e.entry, true) <> 0)
),
relations AS (SELECT c.*, c.oid::regclass AS name, via, privileges, columns FROM reach JOIN pg_class c USING (oid)),
functions AS (
  SELECT p.*, p.oid::regprocedure AS signature, format('%s.%s', n.nspname, p.proname) AS name, n.nspname
  FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
  WHERE n.nspname NOT IN ('pg_catalog', 'information_schema') OR p.prosecdef
),
-- The functions that the query may call: those under its views, and those whose name it holds.
called AS (
  SELECT f.* FROM functions f
  WHERE f.oid IN (SELECT refobjid FROM rules WHERE refclassid = 'pg_proc'::regclass AND is_view AND owner IN (SELECT oid FROM reads))
     OR (strpos(lower($4::text), lower(f.proname)) > 0
         AND $4::text ~* ('(^|[^[:alnum:]_])' || regexp_replace(f.proname, '([^[:alnum:]_])', '\\\1', 'g') || '"?\s*\('))
),
-- Who holds a privilege by its own grant, so that the fix names the grantee.
grantees AS (SELECT oid, quote_ident(rolname) AS name FROM agent UNION ALL SELECT 0, 'PUBLIC'),
privileged AS (
  SELECT 7 AS rank, r.*, acl.*, '' AS part FROM relations r, aclexplode(r.relacl) acl
  UNION ALL
  SELECT 8, r.*, acl.*, format('the column %I of ', a.attname)
  FROM relations r JOIN pg_attribute a ON a.attrelid = r.oid AND NOT a.attisdropped, aclexplode(a.attacl) acl
  WHERE columns IS NULL OR a.attnum = ANY (columns)
)

SELECT 0, NULL::text, 'no such role exists', 'set the role to the one that the agent logs in as'
WHERE NOT EXISTS (SELECT FROM agent)
UNION ALL
SELECT 1, NULL, format('it is a superuser, as %I', rolname), format('ALTER ROLE %I NOSUPERUSER;', rolname)
FROM agent WHERE rolsuper AND rolname = $1::text
UNION ALL
SELECT 2, NULL, format('it has CREATEROLE, as %I', rolname), format('ALTER ROLE %I NOCREATEROLE;', rolname)
FROM agent WHERE rolcreaterole AND rolname = $1::text
UNION ALL
SELECT 3, NULL, format('it is a member of %I, which %s', a.rolname,
         CASE WHEN a.rolsuper THEN 'is a superuser' WHEN a.rolcreaterole THEN 'has CREATEROLE' ELSE 'reaches past table privileges' END),
       format('REVOKE %I FROM %s;', a.rolname, m.member::regrole)
FROM agent a JOIN pg_auth_members m ON m.roleid = a.oid AND m.member IN (SELECT oid FROM agent)
WHERE a.rolsuper OR a.rolcreaterole
   OR a.rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program', 'pg_write_all_data')
UNION ALL
SELECT 4, NULL, format('it owns the database %I', datname), format('ALTER DATABASE %I OWNER TO CURRENT_USER;', datname)
FROM pg_database WHERE datname = current_database() AND datdba IN (SELECT oid FROM agent)
UNION ALL
SELECT 5, NULL, format('it owns the schema %I', nspname), format('ALTER SCHEMA %I OWNER TO CURRENT_USER;', nspname)
FROM pg_namespace
WHERE nspowner IN (SELECT oid FROM agent) AND (nspname = ANY ($3::text[]) OR oid IN (SELECT relnamespace FROM relations WHERE via = ''))
UNION ALL
SELECT 6, NULL, format('it owns %s%s', name, via), format('ALTER TABLE %s OWNER TO CURRENT_USER;', name)
FROM relations WHERE relowner IN (SELECT oid FROM agent)
UNION ALL
-- Only its grantor can revoke a privilege, and a superuser acts as the owner.
SELECT rank, NULL, format('it has %s on %s%s%s', privilege_type, part, p.name, via),
       format(CASE WHEN grantor = relowner THEN '%1$s' ELSE 'SET ROLE %2$s; %1$s RESET ROLE;' END,
              format('REVOKE %s ON %s FROM %s CASCADE;', array_to_string(privileges, ', '), p.name, g.name),
              grantor::regrole)
FROM privileged p JOIN grantees g ON g.oid = grantee
WHERE privilege_type = ANY (privileges)
UNION ALL
-- A table, function or operator created there could stand in for the one that the query means.
SELECT 9, NULL, format('it can create objects in the schema %I, which is in the search path', n.nspname),
       format('REVOKE CREATE ON SCHEMA %I FROM %s;', n.nspname, g.name)
FROM pg_namespace n, aclexplode(n.nspacl) acl JOIN grantees g ON g.oid = acl.grantee
WHERE n.nspname = ANY ($3::text[]) AND acl.privilege_type = 'CREATE'
UNION ALL
-- The owner of an enum can rename its values.
SELECT 10, NULL, format('it owns the type %s of a column of %s', t.oid::regtype, r.name),
       format('ALTER TYPE %s OWNER TO CURRENT_USER;', t.oid::regtype)
FROM relations r JOIN pg_attribute a ON a.attrelid = r.oid JOIN pg_type t ON a.atttypid IN (t.oid, t.typarray)
WHERE via = '' AND t.typarray <> 0 AND t.typowner IN (SELECT oid FROM agent)
UNION ALL
SELECT 11, NULL, format('it owns the function %s, which the query, an operator or a trigger runs', signature),
       format('ALTER ROUTINE %s OWNER TO CURRENT_USER;', signature)
FROM functions
WHERE proowner IN (SELECT oid FROM agent)
  AND oid IN (
    SELECT oid FROM called
    UNION ALL SELECT tgfoid FROM pg_trigger WHERE tgrelid IN (SELECT oid FROM reach)
    UNION ALL SELECT oprcode::oid FROM pg_operator o JOIN pg_namespace n ON n.oid = oprnamespace WHERE n.nspname = ANY ($3::text[]))
UNION ALL
SELECT 12, NULL, format('it can write server files with %s', p.oid::regprocedure),
       format('REVOKE EXECUTE ON FUNCTION %s FROM %s;', p.oid::regprocedure, g.name)
FROM pg_proc p, aclexplode(p.proacl) acl JOIN grantees g ON g.oid = acl.grantee
WHERE p.proname IN ('lo_export', 'pg_file_write') AND p.pronamespace = 'pg_catalog'::regnamespace
UNION ALL
SELECT 13, f.name, format('it can run the SECURITY DEFINER function %s', signature),
       format('REVOKE EXECUTE ON ROUTINE %s FROM %s;', signature, g.name)
FROM functions f, aclexplode(coalesce(f.proacl, acldefault('f', f.proowner))) acl JOIN grantees g ON g.oid = acl.grantee
WHERE prosecdef AND proowner NOT IN (SELECT oid FROM agent)
UNION ALL
-- A trigger fires whether or not the writer may execute its function.
SELECT 14, f.name, format('it can write %s, which fires the trigger function %s with another role''s rights', c.oid::regclass, signature),
       CASE WHEN prosecdef THEN format('ALTER FUNCTION %s SECURITY INVOKER;', signature)
            ELSE format('take away its %s on %s.', array_to_string(privileges, ' and '), c.oid::regclass) END
FROM fires JOIN functions f ON f.oid = function JOIN pg_class c ON c.oid = fires.oid
WHERE EXISTS (
  SELECT FROM agent a, unnest(privileges) privilege
  WHERE a.oid = c.relowner OR CASE WHEN privilege IN ('INSERT', 'UPDATE') THEN has_any_column_privilege(a.oid, c.oid, privilege)
                                   ELSE has_table_privilege(a.oid, c.oid, privilege) END)
UNION ALL
SELECT 15, name, format('the query calls %s, which may read any table', signature), 'read the tables directly.'
FROM called WHERE provolatile <> 'i' OR prolang NOT IN (SELECT oid FROM pg_language WHERE lanname IN ('c', 'internal'))
UNION ALL
SELECT 16, format('%s.%s', n.nspname, r.relname), format('the query reads %s, whose rows are not guarded by table privileges', r.name),
       'read an ordinary table.'
FROM relations r JOIN pg_namespace n ON n.oid = r.relnamespace
WHERE via = '' AND (r.relkind IN ('f', 'S') OR n.nspname IN ('pg_catalog', 'information_schema'))
ORDER BY 1, 3
