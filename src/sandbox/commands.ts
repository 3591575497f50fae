// All that the commands use of the sandbox. It is bundled as one file, which the container image leaves out.
export { runDemo } from './demo/run.js';
export { startServerBackend } from './test-backend.js';
