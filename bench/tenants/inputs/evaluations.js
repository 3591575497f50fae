export const EVALUATIONS = [];
