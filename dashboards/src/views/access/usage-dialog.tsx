/** How to use a credential, with its token if that has just been made. */
import type { VNode } from 'preact';
import { get } from '../../api/client.ts';
import { useQuery } from '../../api/use-query.ts';
import { builtInUrl, curlCommand, mosquittoCommand, shellWord } from '../../api/ways-in.ts';
import type { Ways } from '../../api/ways-in.ts';
import { Button } from '../../kit/button.tsx';
import { CaHint } from '../../kit/ca-hint.tsx';
import { Code } from '../../kit/code.tsx';
import { Dialog } from '../../kit/dialog.tsx';
import { Loaded, Notice } from '../../kit/states.tsx';
import { sampleSender } from './sample-sender.ts';
import type { Credential } from './types.ts';

function usageOf(credential: Credential, { broker }: Ways): { title: string; text: string } {
  const { kind, site, token = 'TOKEN' } = credential;
  if (kind === 'site') {
    const url = new URL('.', location.href).href.replace(/\/$/, '');
    const settings = { SYNC_URL: url, SYNC_TOKEN: token, ...(site !== null && { SITE: site }) };
    const text = Object.entries(settings)
      .map(([name, value]) => `TIDEWELL_${name}=${shellWord(value)}`)
      .join('\n');
    return { title: 'Settings for the edge', text };
  }
  if (kind !== 'device') {
    const text = curlCommand('latest', { token, hasOwnTls: !!broker?.tlsPort });
    return { title: 'Sign in with it, or call the API', text };
  }
  // Where ingest runs in other processes, this one cannot know the broker's address.
  const url = broker
    ? builtInUrl(broker, location.hostname)
    : `${location.protocol === 'https:' ? 'mqtts' : 'mqtt'}://BROKER`;
  return { title: 'Send a reading', text: mosquittoCommand(url, sampleSender(credential))! };
}

function Usage({ credential, ways }: { credential: Credential; ways: Ways }): VNode {
  const { title, text } = usageOf(credential, ways);
  return (
    <div class="field">
      <h3>{title}</h3>
      <Code text={text} label="the example" />
      <CaHint command={text} />
      {credential.proof === 'certificate' && ways.broker?.tlsPort === null && (
        <Notice tone="warning">
          Certificates count only over TLS. Set <code>TIDEWELL_TLS_CERT</code>,{' '}
          <code>TIDEWELL_TLS_KEY</code> and <code>TIDEWELL_TLS_CLIENT_CA</code>.
        </Notice>
      )}
    </div>
  );
}

export function UsageDialog(props: { credential: Credential; onClose: () => void }): VNode {
  const { credential, onClose } = props;
  const { name, token } = credential;
  const ways = useQuery((signal) => get<Ways>('system', {}, signal), []);
  return (
    <Dialog title={token ? `The token of ${name}` : `How to use ${name}`} onClose={onClose}>
      {token && (
        <>
          <Notice tone="warning">Copy it now. It is not shown again.</Notice>
          <Code text={token} label="the token" />
        </>
      )}
      <Loaded compact query={ways}>
        {(data) => <Usage credential={credential} ways={data} />}
      </Loaded>
      <div class="row form-actions">
        <Button variant="primary" onClick={onClose}>
          Done
        </Button>
      </div>
    </Dialog>
  );
}
