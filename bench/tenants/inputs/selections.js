export const SELECTIONS = [];
