/** One part of a test whose parts build on each other. A failure names it. */
export async function step(name: string, run: () => Promise<unknown>): Promise<void> {
  try {
    await run();
  } catch (error) {
    error.message = `In the step "${name}": ${error.message}`;
    throw error;
  }
}
