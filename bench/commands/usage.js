// Loaded into a measured command. It writes the CPU time, in microseconds, to the descriptor that the caller opened.
import { writeSync } from 'node:fs';

process.on('exit', () => {
  const { user, system } = process.cpuUsage();
  writeSync(3, String(user + system));
});
