import { setTimeout as delay } from 'node:timers/promises';
import { deferred } from '../../dist/runtime/deferred.js';
import { waitFor } from '../../dist/sandbox/wait-for.js';
import { MeasuredOperator } from '../fleet/operator.js';
import { OPERATOR_FLAGS, OPERATOR_HEAP } from './stage.js';

const EDIT_GAP_MS = 300;
/** The bystander goes on editing for this long after the outcome, in case the input's work is repeated. */
const AFTERMATH_MS = 4000;

/** Runs `use` beside a new operator process, and rejects if that ends. */
export async function withOperator(stage, use) {
  const crash = deferred();
  const operator = new MeasuredOperator(stage.hub, OPERATOR_FLAGS, crash.resolve, OPERATOR_HEAP);
  await operator.start();
  try {
    return await Promise.race([use(operator), crash.promise.then((error) => Promise.reject(error))]);
  } finally {
    await operator.stop();
  }
}

/** Resolves to the seconds that the slowest of the bystander's edits took. */
async function editDuring(stage, work) {
  let [slowestMs, isOver] = [0, false];
  const editing = async () => {
    while (!isOver) {
      const start = performance.now();
      await stage.editBystander();
      slowestMs = Math.max(slowestMs, performance.now() - start);
      await delay(EDIT_GAP_MS);
    }
  };
  await Promise.all([editing(), work.then(() => delay(AFTERMATH_MS)).finally(() => (isOver = true))]);
  return slowestMs / 1000;
}

/** One process meets the input as it arrives, and a second finds it there at its start. */
export async function measure(stage, { create, read, outcome }) {
  const tenant = await stage.newTenant();
  const arrive = async () => {
    await create(tenant);
    await waitFor(`an outcome like ${outcome}`, async () => outcome.test(await read(tenant)));
  };
  const costOf = (work) =>
    withOperator(stage, async (operator) => {
      await stage.editBystander();
      const editSeconds = await editDuring(stage, work());
      const [{ ms }, { megabytes }] = [await operator.longestStall(), await operator.usage()];
      return { editSeconds, stallMs: ms, megabytes };
    });
  try {
    const costs = [await costOf(arrive), await costOf(() => Promise.resolve())];
    const worst = (figure) => Math.max(...costs.map((cost) => cost[figure]));
    return { editSeconds: worst('editSeconds'), stallMs: worst('stallMs'), megabytes: worst('megabytes') };
  } finally {
    await tenant.close();
  }
}
