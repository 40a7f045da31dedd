// What the bundler makes of the files that are not TypeScript.
declare module '*.glsl' {
  const source: string;
  export default source;
}
declare module '*.css';
