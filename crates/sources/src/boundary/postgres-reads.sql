-- Every way in which role $1 could read the relations $2. Its rows are those of postgres.sql, which
-- finds the owners, the superusers and the functions that run with another role's rights.
WITH RECURSIVE
agent AS (
  SELECT r.* FROM pg_roles me, pg_roles r WHERE me.rolname = $1::text AND pg_has_role(me.oid, r.oid, 'MEMBER')
),
-- The relations themselves, and the views, materialized views and parent tables that show their rows.
shown(oid) AS (
  SELECT unnest($2::oid[])
  UNION
  SELECT e.whole FROM shown JOIN (
    SELECT inhparent, inhrelid FROM pg_inherits
    UNION ALL
    SELECT w.ev_class, d.refobjid FROM pg_rewrite w JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid
    WHERE d.refclassid = 'pg_class'::regclass
  ) e(whole, part) ON e.part = shown.oid
),
relations AS (SELECT c.* FROM shown JOIN pg_class c USING (oid) WHERE c.relnamespace <> 'pg_catalog'::regnamespace),
grantees AS (SELECT oid, quote_ident(rolname) AS name FROM agent UNION ALL SELECT 0, 'PUBLIC'),
privileged AS (
  SELECT r.oid, acl.* FROM relations r, aclexplode(r.relacl) acl
  UNION
  SELECT r.oid, acl.* FROM relations r JOIN pg_attribute a ON a.attrelid = r.oid AND NOT a.attisdropped, aclexplode(a.attacl) acl
)

SELECT 1, NULL::text, format('it can read every table, as a member of %I', a.rolname),
       format('REVOKE %I FROM %s;', a.rolname, m.member::regrole)
FROM agent a JOIN pg_auth_members m ON m.roleid = a.oid AND m.member IN (SELECT oid FROM agent)
WHERE a.rolname = 'pg_read_all_data'
UNION ALL
SELECT 2, NULL, format('it can read everything by replication, as %I', rolname), format('ALTER ROLE %I NOREPLICATION;', rolname)
FROM agent WHERE rolreplication
UNION ALL
SELECT 3, NULL, format('it can read %s', p.oid::regclass), format('REVOKE SELECT ON %s FROM %s CASCADE;', p.oid::regclass, g.name)
FROM privileged p JOIN grantees g ON g.oid = p.grantee WHERE privilege_type = 'SELECT'
UNION ALL
-- A copy keeps its rows after its owner has lost the right to refresh it.
SELECT 4, NULL, format('it can read %s, which it owns', oid::regclass), format('DROP MATERIALIZED VIEW %s;', oid::regclass)
FROM relations WHERE relkind = 'm' AND relowner IN (SELECT oid FROM agent)
ORDER BY 1, 3
