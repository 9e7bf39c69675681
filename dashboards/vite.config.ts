/** Builds the web app into dist/web. `npx vite dashboards` serves it against a running Tidewell. */
import { defineConfig } from 'vite';

const tidewell = `http://127.0.0.1:${process.env.TIDEWELL_HTTP_PORT ?? 8080}`;

export default defineConfig({
  root: import.meta.dirname,
  // Relative addresses, so that the app also works under a reverse proxy's path.
  base: './',
  oxc: { jsx: { runtime: 'automatic', importSource: 'preact' } },
  build: {
    outDir: '../dist/web',
    emptyOutDir: true,
    // A content security policy would refuse data: URLs.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
    license: { fileName: 'licenses.txt' },
  },
  server: {
    proxy: Object.fromEntries(
      ['/api', '/healthz', '/readyz', '/metrics', '/docs'].map((path) => [path, tidewell]),
    ),
  },
});
