export const MARKER_PREFIX = '$ocm_encrypted:';

/** Every marker in a text: the prefix, and an encrypted value in base64. */
export const CIPHERTEXT = /\$ocm_encrypted:[A-Za-z\d+/]+={0,2}/g;
