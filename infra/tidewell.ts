/** The `tidewell` command of a tree that is already built. It installs and builds nothing. */
import { runCommand } from './cli.ts';
import { runToExit, stoppedCodeOf } from './setup/lifetime.js';

const args = process.argv.slice(2);

await runToExit(
  (stop) => runCommand(args, { stop, prepareEngine: () => Promise.resolve() }),
  stoppedCodeOf(args),
);
