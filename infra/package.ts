/** Where this package is and which version, whether it runs from its sources or from dist/. */
import { createRequire } from 'node:module';
import { dirname } from 'node:path';

const require = createRequire(import.meta.url);

export const PACKAGE_DIR = dirname(require.resolve('#package.json'));
export const VERSION = (require('#package.json') as { version: string }).version;
