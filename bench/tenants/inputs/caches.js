export const CACHES = [];
