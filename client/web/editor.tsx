// The page of `lumel view`: it connects, then keeps the interface in step with the editor.
import { render } from 'preact';
import './editor.css';
import { Editor } from './model/editor';
import { sleep } from './model/session';
import { Viewport } from './render/viewport';
import { App } from './ui/app';
import { commandsFor, listenForKeys } from './ui/commands';
import { LINK_MESSAGES, Splash } from './ui/messages';
import { Bridge, messageOf, Refusal } from './wire/bridge';
import type { Description } from './wire/messages';

const RETRY_MS = 1000;

const root = document.getElementById('editor')!;

async function describe(bridge: Bridge): Promise<Description> {
  for (;;) {
    try {
      return await bridge.ask<Description>('view.describe');
    } catch (error) {
      const isUnwelcome = error instanceof Refusal && error.code === 'unwelcome';
      render(<Splash {...LINK_MESSAGES[isUnwelcome ? 'unwelcome' : 'stopped']} />, root);
      await sleep(RETRY_MS);
    }
  }
}

async function start(): Promise<never> {
  const bridge = new Bridge(new URLSearchParams(location.hash.slice(1)).get('token') ?? '');
  const editor = new Editor(bridge, await describe(bridge));
  const viewport = new Viewport(editor);
  const commands = commandsFor(editor, viewport);
  const paint = () => render(<App editor={editor} viewport={viewport} commands={commands} />, root);
  let frame: number | undefined;
  editor.listeners.add(() => {
    frame ??= requestAnimationFrame(() => {
      frame = undefined;
      paint();
    });
  });
  document.title = `${editor.session.description.scene} – Lumel`;
  listenForKeys(editor, viewport, commands);
  paint();
  editor.recallEdits().catch(() => undefined); // The session reports a daemon that is away.
  return editor.session.follow();
}

// A new `lumel view` on the same port has an address that differs only in its fragment.
addEventListener('hashchange', () => location.reload());
start().catch((error: unknown) => {
  render(
    <Splash title="The editor cannot start" advice={`It needs a browser with WebGL 2. ${messageOf(error)}`} />,
    root,
  );
});
