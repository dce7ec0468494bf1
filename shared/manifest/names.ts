const PROJECT_SOURCE = "(?:[a-z0-9][-a-z0-9.]{0,62}:)?[a-z0-9][-a-z0-9]{0,62}";
const REGION_SOURCE = "[a-z]{1,20}(?:-[a-z]{1,20}){1,2}[0-9]{1,3}";
const ZONE_SOURCE = `${REGION_SOURCE}-[a-z][a-z0-9]{0,9}`;

/** A project's id, perhaps scoped to a domain, or its number. */
export const PROJECT = new RegExp(`^${PROJECT_SOURCE}$`);
export const REGION = new RegExp(`^${REGION_SOURCE}$`);
export const ZONE = new RegExp(`^${ZONE_SOURCE}$`);
export const LOCATION = new RegExp(`^(?:${REGION_SOURCE}|${ZONE_SOURCE})$`);
/** Google's rule for the name of a Compute resource (RFC 1035). */
export const RESOURCE_NAME = /^[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?$/;
