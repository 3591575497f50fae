export const RENDERS = [];
