// What the editor tells the designer: lasting states as a banner, and passing events as notices.
import { CircleAlert, CircleCheck, X } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import type { Editor } from '../model/editor';
import { inScreenTerms } from './wording';

interface Message {
  title: string;
  advice: string;
}

export const LINK_MESSAGES = {
  unreachable: {
    title: 'The daemon is away',
    advice: 'Start lumeld again. This page reconnects by itself, and then sends the edits that you make meanwhile.',
  },
  closed: { title: 'The daemon no longer has this scene', advice: 'This page still has a copy, as you last saw it.' },
  stopped: { title: 'lumel view has stopped', advice: 'Run it again, and open the address that it prints.' },
  unwelcome: {
    title: 'lumel view refused this page',
    advice: 'Open the whole address that it printed, with its token. If you did, close one of its 16 other pages.',
  },
} satisfies Record<string, Message>;

export function Splash({ title, advice }: Message) {
  return (
    <div class="splash" role="alert">
      <h1>{title}</h1>
      <p>{advice}</p>
    </div>
  );
}

function Banner({ title, advice, hint, children }: Message & { hint?: string; children?: ComponentChildren }) {
  return (
    <div class="banner" role="alert" title={hint}>
      <CircleAlert />
      <p>
        <strong>{title}</strong>
        {advice}
      </p>
      {children}
    </div>
  );
}

export function StateBanner({ editor }: { editor: Editor }) {
  const { session } = editor;
  const { link, cause, state, replica } = session;
  if (link === 'closed' && replica.isLoaded) {
    const restore = () => editor.attempt('The scene cannot be sent', session.restore());
    return (
      <Banner {...LINK_MESSAGES.closed} hint={cause}>
        <button type="button" class="button" aria-label="Send it again" onClick={restore}>
          Send it again
        </button>
      </Banner>
    );
  }
  if (link === 'closed') return <Banner title={LINK_MESSAGES.closed.title} advice={cause} />;
  if (link !== 'live' && link !== 'connecting') return <Banner {...LINK_MESSAGES[link]} hint={cause} />;
  return state?.failure ? (
    <Banner title="This version cannot be baked" advice={inScreenTerms(state.failure.message)} />
  ) : null;
}

export function Notices({ editor }: { editor: Editor }) {
  return (
    <div class="notices" role="log">
      {editor.notices.map((notice) => (
        <div key={notice} class={`notice ${notice.tone}`}>
          {notice.tone === 'plain' ? <CircleCheck /> : <CircleAlert />}
          <p>
            {notice.text}
            {notice.refusal && `: ${inScreenTerms(notice.refusal)}`}
          </p>
          <button type="button" aria-label="Dismiss" onClick={() => editor.dismiss(notice)}>
            <X />
          </button>
        </div>
      ))}
    </div>
  );
}
