/** Text to copy: a command, an address, a payload. */
import { Check, Copy } from 'lucide-preact';
import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { Button } from './button.tsx';

const CONFIRMED_MS = 2_000;

export function Code({ text, label }: { text: string; label: string }): VNode {
  const element = useRef<HTMLPreElement>(null);
  const [copied, setCopied] = useState(false);
  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(text);
    } catch {
      // Over plain HTTP, as on most plant networks, there is no clipboard API.
      getSelection()?.selectAllChildren(element.current!);
      if (!document.execCommand('copy')) return;
    }
    setCopied(true);
    setTimeout(() => setCopied(false), CONFIRMED_MS);
  }
  return (
    <div class="code">
      <pre ref={element}>{text}</pre>
      <Button
        variant="ghost"
        compact
        icon={copied ? Check : Copy}
        label={copied ? 'Copied' : `Copy ${label}`}
        onClick={() => void copy()}
      />
    </div>
  );
}
