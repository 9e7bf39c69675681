/** What shows until the first reading comes: where to send it, and how. */
import { Factory, FileUp } from 'lucide-preact';
import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { apiUrl, get } from '../../api/client.ts';
import type { List } from '../../api/types.ts';
import { useQuery } from '../../api/use-query.ts';
import { Code } from '../../kit/code.tsx';
import { Segmented } from '../../kit/form.tsx';
import { Card } from '../../kit/page.tsx';
import { Loaded, Notice } from '../../kit/states.tsx';
import { href } from '../../shell/route.ts';
import './first-run.css';

const DEAD_LETTERS_REFRESH_MS = 2_000;
const TOPIC = 'plant/oven';
const PAYLOAD = `'{"temp":21.5,"door":"closed"}'`;

/** The part of GET /system that says where devices connect. */
interface Ways {
  broker: { host: string; port: number; loopback: boolean } | null;
  outsideBrokers: string[];
  outsideTopics: string[];
}

function brokerUrl({ broker, outsideBrokers }: Ways): string | undefined {
  if (!broker) return outsideBrokers[0];
  const isWildcard = broker.host === '0.0.0.0' || broker.host === '::';
  const host = isWildcard
    ? location.hostname
    : broker.host.includes(':')
      ? `[${broker.host}]`
      : broker.host;
  return `mqtt://${host}:${broker.port}`;
}

/** Undefined for a WebSocket, which mosquitto_pub does not speak. */
function mosquittoCommand(url: string, topic: string): string | undefined {
  const [, secure, host, port] = /^mqtt(s?):\/\/\[?([^/]+?)\]?(?::(\d+))?\/?$/.exec(url) ?? [];
  if (!host) return undefined;
  const quoted = /^[\w/.-]+$/.test(topic) ? topic : `'${topic.replaceAll("'", `'\\''`)}'`;
  const tls = secure ? ' --tls-use-os-certs' : '';
  return `mosquitto_pub -h ${host} -p ${port ?? (secure ? 8883 : 1883)}${tls} -q 1 -t ${quoted} -m ${PAYLOAD}`;
}

function Steps({ ways }: { ways: Ways }): VNode {
  const url = brokerUrl(ways);
  // An outside broker passes on only what the subscription matches.
  const filter = ways.broker ? '#' : (ways.outsideTopics[0] ?? '#');
  const mqtt = url && mosquittoCommand(url, filter.replaceAll('+', 'plant').replace('#', TOPIC));
  const http = `curl -d ${PAYLOAD} ${new URL(apiUrl(`ingest/${TOPIC}`), location.href).href}`;
  const [way, setWay] = useState('mqtt');
  const options = [
    { value: 'mqtt', label: 'MQTT' },
    { value: 'http', label: 'HTTP' },
  ];
  return (
    <div class="stack first-run-steps">
      {url && (
        <div class="field">
          <h2>Point your devices at the broker</h2>
          <Code text={url} label="the broker's address" />
          {ways.broker?.loopback && (
            <p class="field-hint">
              Only this machine can reach it. For others, start Tidewell with{' '}
              <code>TIDEWELL_HOST=0.0.0.0</code>.
            </p>
          )}
          {!ways.broker && (
            <p class="field-hint">
              Tidewell reads <code>{ways.outsideTopics.join(', ')}</code> from it.
            </p>
          )}
        </div>
      )}
      <div class="field">
        <div class="row">
          <h2 class="grow">{url ? 'Or send' : 'Send'} a reading yourself</h2>
          {mqtt && <Segmented label="Protocol" value={way} onChange={setWay} options={options} />}
        </div>
        <Code text={(way === 'mqtt' && mqtt) || http} label="the command" />
      </div>
    </div>
  );
}

function Unreadable(): VNode | null {
  const { data } = useQuery(
    (signal) => get<List<{ topic: string; reason: string }>>('dead-letters', { limit: 1 }, signal),
    [],
    { refreshMs: DEAD_LETTERS_REFRESH_MS },
  );
  const letter = data?.data[0];
  if (!letter) return null;
  return (
    <Notice tone="warning">
      <p>
        A message came on <code>{letter.topic}</code>, but could not be read: {letter.reason}.{' '}
        <a href={href('data-in')}>See it in Data in</a>
      </p>
    </Notice>
  );
}

export function FirstRun(): VNode {
  const ways = useQuery((signal) => get<Ways>('system', {}, signal), []);
  useEffect(() => void (document.title = 'Welcome · Tidewell'), []);
  return (
    <div class="first-run stack">
      <div class="first-run-head">
        <span class="badge tone-accent" role="status">
          <span class="dot waiting" />
          Waiting for the first reading
        </span>
        <h1>Welcome to Tidewell</h1>
        <p class="muted">
          There is nothing to declare. A topic becomes a device and its fields become sensors, and
          this page changes as soon as one arrives.
        </p>
      </div>
      <Unreadable />
      <Card>
        <Loaded query={ways}>{(data) => <Steps ways={data} />}</Loaded>
      </Card>
      <div class="columns">
        <div class="card first-run-other">
          <FileUp size={20} />
          <h2>Bring your history</h2>
          <p class="muted">
            Import a logger's file in <a href={href('data-in/import')}>Data in</a>.
          </p>
        </div>
        <div class="card first-run-other">
          <Factory size={20} />
          <h2>Look around first</h2>
          <p class="muted">
            <code>npm start -- --demo</code> runs a factory.
          </p>
        </div>
      </div>
    </div>
  );
}
