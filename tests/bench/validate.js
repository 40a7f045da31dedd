// Prints, as one JSON object, the codes of the errors that the Khronos validator finds in each file.
//
//     NODE_PATH=build/node/node_modules node validate.js FILE...
/* global require, process */
const { readFile } = require('node:fs/promises');
const { dirname, resolve } = require('node:path');
const { validateBytes } = require('gltf-validator');

async function errorsOf(path) {
  const externalResourceFunction = (uri) => readFile(resolve(dirname(path), decodeURIComponent(uri)));
  const { issues } = await validateBytes(await readFile(path), { externalResourceFunction, maxIssues: 0 });
  return [...new Set(issues.messages.filter(({ severity }) => severity === 0).map(({ code }) => code))];
}

async function main(paths) {
  const errors = {};
  for (const path of paths) errors[path] = await errorsOf(path);
  console.log(JSON.stringify(errors));
}

main(process.argv.slice(2));
