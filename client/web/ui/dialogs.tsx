// The dialogs: export, discard, the list of shortcuts, and the bake's warnings.
import { X } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Editor } from '../model/editor';
import type { Command, Commands } from './commands';
import { ExportForm } from './export_form';
import { inScreenTerms } from './wording';

const GESTURES = [
  ['Select; add to the selection', 'Click', 'Shift+Click'],
  ['In the list: a range; one more', 'Shift+Click', 'Ctrl+Click'],
  ['In the list: step; select all', '↑ ↓', 'Ctrl+A'],
  ['Orbit', 'Drag'],
  ['Pan', 'Shift+Drag', 'Middle drag'],
  ['Zoom', 'Wheel'],
  ['Look around', 'Right drag'],
  ['Fly, while looking around', 'W A S D', 'Q E'],
  ['Fly faster', 'Shift'],
  ['Walk', '← ↑ → ↓'],
  ['Cancel a drag, or deselect', 'Esc'],
];

function Dialog({ editor, title, children }: { editor: Editor; title: string; children: ComponentChildren }) {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => element.current?.showModal(), []);
  const close = () => editor.choose({ dialog: undefined });
  return (
    <dialog ref={element} class={editor.choices.dialog} aria-label={title} onClose={close}>
      <h2>
        {title}
        <button type="button" aria-label="Close" onClick={close}>
          <X />
        </button>
      </h2>
      {children}
    </dialog>
  );
}

function DiscardForm({ editor }: { editor: Editor }) {
  const submit = (event: Event) => {
    event.preventDefault();
    editor.attempt('The edits stay', editor.discard());
    editor.choose({ dialog: undefined });
  };
  return (
    <form onSubmit={submit}>
      <p>
        The scene becomes the file again. The edits of every page and every earlier visit go, and undo cannot bring them
        back.
      </p>
      <button type="submit" class="button primary" aria-label="Discard">
        Discard
      </button>
    </form>
  );
}

function Shortcuts({ commands }: { commands: Commands }) {
  const rows = [
    ...GESTURES,
    ...Object.values<Command[]>(commands)
      .flat()
      .filter(({ keys }) => keys.length > 0)
      .map(({ label, keys }) => [label, keys[0]]),
  ];
  return (
    <ul>
      {rows.map(([label, ...keys]) => (
        <li>
          <span>{label}</span>
          {keys.map((key) => (
            <kbd>{key}</kbd>
          ))}
        </li>
      ))}
    </ul>
  );
}

export function Dialogs({ editor, commands }: { editor: Editor; commands: Commands }) {
  const { dialog } = editor.choices;
  if (!dialog) return null;
  const [title, content] = {
    export: ['Export', <ExportForm editor={editor} />] as const,
    discard: ['Discard all edits?', <DiscardForm editor={editor} />] as const,
    help: ['Shortcuts', <Shortcuts commands={commands} />] as const,
    warnings: [
      'Warnings',
      <ul>
        {editor.session.light.warnings.map((text) => (
          <li>{inScreenTerms(text)}</li>
        ))}
      </ul>,
    ] as const,
  }[dialog];
  return (
    <Dialog key={dialog} editor={editor} title={title}>
      {content}
    </Dialog>
  );
}
