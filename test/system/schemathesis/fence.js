/**
 * Loaded into Tidewell before it starts. The hooks lead every generated address to a server of the
 * test's; should they miss a field, this stops the connection or look-up and says so on stderr.
 */
import dns from 'node:dns';
import { syncBuiltinESMExports } from 'node:module';
import { Socket } from 'node:net';
import process from 'node:process';

const LOOPBACK = '127.0.0.1';
const allowedPorts = process.env.FENCE_PORTS.split(',');

function refusal(address) {
  process.stderr.write(`fence: stopped ${JSON.stringify(address)}\n`);
  return new Error(`${address} is outside the test`);
}

const { connect } = Socket.prototype;
Socket.prototype.connect = function (...args) {
  const [first, second] = args.flat();
  const { host, port } = typeof first === 'object' ? first : { port: first, host: second };
  if (host === LOOPBACK && allowedPorts.includes(`${port}`)) return connect.apply(this, args);
  const error = refusal(`${host}:${port}`);
  this.connecting = true;
  process.nextTick(() => this.destroy(error));
  return this;
};

for (const owner of [dns, dns.promises, dns.Resolver.prototype, dns.promises.Resolver.prototype]) {
  for (const name of Object.getOwnPropertyNames(owner).filter((n) => /^(lookup|resolve)/.test(n))) {
    const real = owner[name];
    owner[name] = function (host, ...rest) {
      if (host !== LOOPBACK) throw refusal(host);
      return real.call(this, host, ...rest);
    };
  }
}
syncBuiltinESMExports();
