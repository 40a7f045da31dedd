// The files of a bake folder.
import type { Manifest } from '../lumel.js';

const FORMAT = 1;

async function download(url: string): Promise<Response> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url}: ${response.status} ${response.statusText}`);
  return response;
}

export class Folder {
  private constructor(
    readonly url: string,
    readonly manifest: Manifest,
  ) {}

  static async open(given: string): Promise<Folder> {
    const url = given.endsWith('/') ? given : `${given}/`;
    const manifest = (await (await download(`${url}bake.json`)).json()) as Manifest;
    if (manifest.format !== FORMAT) throw new Error(`${url}bake.json is not of format ${FORMAT}`);
    return new Folder(url, manifest);
  }

  async bytes(name: string): Promise<ArrayBuffer> {
    return (await download(this.url + name)).arrayBuffer();
  }

  async json<T>(name: string): Promise<T> {
    return (await (await download(this.url + name)).json()) as T;
  }
}
