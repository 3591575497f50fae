import { launchUntilReady } from './launch-until-ready.js';
import { launch, toFlags, type Launched } from './launch.js';

interface ControllerManagerOptions {
  readonly binary: string;
  readonly kubeconfigPath: string;
  readonly controllers: readonly string[];
  /** Cancels the first start only. */
  readonly signal?: AbortSignal;
}

interface ControllerManager {
  readonly stop: () => Promise<void>;
  /** Starts a stopped controller manager again, with empty caches. */
  readonly start: () => Promise<void>;
}

const STARTED = /"Started controller"/g;

/** Runs kube-controller-manager as the admin. It opens no port, so only its log shows that it is ready. */
export async function startControllerManager(options: ControllerManagerOptions): Promise<ControllerManager> {
  const { binary, kubeconfigPath, signal } = options;
  const controllers = [...new Set(options.controllers)];
  const flags = toFlags({
    kubeconfig: kubeconfigPath,
    controllers: controllers.join(','),
    'secure-port': 0,
    // A leader would exit whenever a test stops the API server.
    'leader-elect': false,
    'kube-api-qps': 200,
    'kube-api-burst': 400,
    v: 1,
  });
  const run = async (cancel?: AbortSignal): Promise<Launched> => {
    const { child } = await launchUntilReady(
      'kube-controller-manager',
      () => {
        const child = launch(binary, flags, {});
        const started = (): number => child.logs().match(STARTED)?.length ?? 0;
        return { child, isReady: () => Promise.resolve(started() >= controllers.length) };
      },
      cancel,
    );
    return child;
  };

  let child = await run(signal);
  return {
    stop: async () => {
      await child.stop('SIGKILL');
    },
    start: async () => {
      if (!child.isRunning()) child = await run();
    },
  };
}
