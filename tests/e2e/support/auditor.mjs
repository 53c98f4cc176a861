// An auditor's key, for a configuration.
export const AUDITOR = "auditor-secret-for-tests";
export const AUDITOR_TABLE = `[[keys]]\nname = "audit"\nrole = "auditor"\nsecret = "${AUDITOR}"\n`;
