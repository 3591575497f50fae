import { CACHES } from './inputs/caches.js';
import { EVALUATIONS } from './inputs/evaluations.js';
import { OBJECTS } from './inputs/objects.js';
import { RENDERS } from './inputs/renders.js';
import { SELECTIONS } from './inputs/selections.js';

/**
 * What a tenant or a member can do to cost the operator the most. The tests check each outcome, and the benchmark
 * measures each cost. `create` and `read` get a `Tenant`, and what `read` resolves to must come to match `outcome`.
 */
export const INPUTS = [...OBJECTS, ...CACHES, ...RENDERS, ...SELECTIONS, ...EVALUATIONS];
