// How the bake is doing.
import { TriangleAlert } from 'lucide-preact';
import type { Editor } from '../model/editor';
import type { Session } from '../model/session';
import { Buttons, type Commands } from './commands';

const COUNT = new Intl.NumberFormat('en');
const BRIEF = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

interface Stage {
  name: 'offline' | 'failed' | 'updating' | 'preview' | 'final';
  text: string;
  fraction: number;
}

/** Of the light on this page, which is final only once every tile for every edit has arrived. */
function stageOf({ link, state, replica }: Session): Stage {
  if (link !== 'live' || !state) return { name: 'offline', text: 'Offline', fraction: 0 };
  const { progress, held, failure, version, goal } = state;
  if (failure) return { name: 'failed', text: 'Failed', fraction: 0 };
  if (state.compiling) return { name: 'updating', text: 'Compiling kernels', fraction: 0 };
  const isCurrent = replica.isSettled(version) && progress.version === version;
  if (!isCurrent || progress.quality === 'none') {
    return { name: 'updating', text: 'Updating', fraction: isCurrent ? progress.fraction : 0 };
  }
  if (held?.quality === 'final') return { name: 'final', text: 'Final', fraction: 1 };
  const isReached = progress.quality === 'final' || goal === 'preview';
  return { name: 'preview', text: 'Preview', fraction: isReached ? 1 : progress.fraction };
}

function Figure({ label, hint, children }: { label: string; hint: string; children: string }) {
  return (
    <span class="figure" title={hint}>
      {label} <output aria-label={label}>{children}</output>
    </span>
  );
}

export function StatusBar({ editor, commands }: { editor: Editor; commands: Commands }) {
  const { session } = editor;
  const {
    state,
    light: { layout, tileCount, warnings },
    latencyMs,
  } = session;
  const { name, text, fraction } = stageOf(session);
  const { rays = 0, seconds = 0 } = state?.progress ?? {};
  const pages =
    layout.pages.length === 1 ? `${layout.pages[0].width} × ${layout.pages[0].height}` : `${layout.pages.length} pages`;
  return (
    <footer class={name}>
      <Buttons of={commands.bake} />
      <output class="quality" aria-label="Quality">
        {text}
      </output>
      <progress aria-label="Progress" value={fraction} />
      <span class="percent">{state?.paused ? 'paused' : `${Math.floor(100 * fraction)}%`}</span>
      <Figure label="Latency" hint="From your latest edit to its light on this page">
        {latencyMs === undefined ? '–' : `${COUNT.format(Math.round(latencyMs))} ms`}
      </Figure>
      <Figure label="Version" hint="Every edit, by any client, raises it">{`${state?.version ?? '–'}`}</Figure>
      <Figure label="Tiles" hint="Received so far">
        {COUNT.format(tileCount)}
      </Figure>
      <Figure label="Rays" hint="Traced for this version">{`${BRIEF.format(rays)} in ${seconds.toFixed(1)} s`}</Figure>
      <Figure label="Atlas" hint="Its size, and the texels per metre">
        {layout.pages.length === 0 ? '–' : `${pages} at ${BRIEF.format(layout.density)}/m`}
      </Figure>
      <span class="spacer" />
      {warnings.length > 0 && (
        <button type="button" class="warnings" onClick={() => editor.choose({ dialog: 'warnings' })}>
          <TriangleAlert />
          {warnings.length} {warnings.length === 1 ? 'warning' : 'warnings'}
        </button>
      )}
      <span class="device" title={session.device}>
        <i />
        <span class="name">{session.device}</span>
      </span>
    </footer>
  );
}
