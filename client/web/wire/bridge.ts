// Requests and replies over the WebSocket of `lumel view`, in the framing of nng's REQ protocol.
import { decode, encode } from '@msgpack/msgpack';
import type { Failure, Fields } from './messages';

const SUBPROTOCOL = 'rep.sp.nanomsg.org';
const ID_BYTES = 4;
const REQUEST_BIT = 0x80000000;

/**
 * A request that failed. Besides the daemon's codes: `unreachable` if the daemon is away, `stopped` if `lumel view`
 * is, and `unwelcome` if it hung up on this page at once.
 */
export class Refusal extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** True if the request itself may be sound, and worth sending again later. */
export function isOutage(error: unknown): error is Refusal {
  return error instanceof Refusal && ['unreachable', 'stopped', 'unwelcome', 'not_found'].includes(error.code);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

interface Call {
  resolve(reply: unknown): void;
  reject(refusal: Refusal): void;
}

/** It dials when it is first asked something, and again after the connection was lost. */
export class Bridge {
  private socket?: Promise<WebSocket>;
  private readonly calls = new Map<number, Call>();
  private lastId = 0;

  constructor(private readonly token: string) {}

  async ask<Reply = unknown>(type: string, members: Fields = {}): Promise<Reply> {
    const socket = await (this.socket ??= this.dial());
    const body = encode({ type, ...members }, { ignoreUndefined: true });
    const frame = new Uint8Array(ID_BYTES + body.length);
    const id = REQUEST_BIT + (++this.lastId % REQUEST_BIT);
    new DataView(frame.buffer).setUint32(0, id);
    frame.set(body, ID_BYTES);
    socket.send(frame);
    return new Promise((resolve, reject) => this.calls.set(id, { resolve, reject }));
  }

  private dial(): Promise<WebSocket> {
    const socket = new WebSocket(`ws://${location.host}/bridge?token=${encodeURIComponent(this.token)}`, SUBPROTOCOL);
    socket.binaryType = 'arraybuffer';
    let code = 'stopped';
    return new Promise((resolve, reject) => {
      socket.onopen = () => {
        code = 'unwelcome';
        resolve(socket);
      };
      socket.onmessage = (event: MessageEvent<ArrayBuffer>) => {
        code = 'stopped';
        this.receive(event.data);
      };
      socket.onclose = () => {
        const refusal = new Refusal(code, 'there is no connection to lumel view');
        this.socket = undefined;
        for (const call of [...this.calls.values(), { reject }]) call.reject(refusal);
        this.calls.clear();
      };
    });
  }

  private receive(frame: ArrayBuffer): void {
    const id = new DataView(frame).getUint32(0);
    const reply = decode(new Uint8Array(frame, ID_BYTES)) as { error?: Failure };
    const call = this.calls.get(id);
    this.calls.delete(id);
    if (reply.error) call?.reject(new Refusal(reply.error.code, reply.error.message));
    else call?.resolve(reply);
  }
}
