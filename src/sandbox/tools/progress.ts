/** Takes one line for the person who is waiting. */
export type Progress = (message: string) => void;

const HEARTBEAT_SECONDS = 10;

/** Announces `task`, and then shows signs of life until it is done. */
export async function withProgress(
  progress: Progress,
  title: string,
  task: () => Promise<void>,
): Promise<void> {
  progress(`${title} ...`);
  let seconds = 0;
  const heartbeat = setInterval(() => {
    seconds += HEARTBEAT_SECONDS;
    progress(`  still working after ${seconds} s`);
  }, HEARTBEAT_SECONDS * 1000);
  try {
    await task();
  } finally {
    clearInterval(heartbeat);
  }
}
