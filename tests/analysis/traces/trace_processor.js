// Runs Perfetto's trace processor, a web worker, in Node: requests on stdin, replies on stdout.
const fs = require("fs"), path = require("path"), vm = require("vm");
const folder = process.argv[2];

Object.assign(globalThis, {
  self: globalThis,
  WorkerGlobalScope: class {},
  location: { href: "worker" },
  fetch: async (name) => new Response(fs.readFileSync(path.join(folder, path.basename(name))), {
    headers: { "Content-Type": "application/wasm" },
  }),
});
const host = process, instantiate = WebAssembly.instantiateStreaming;
const port = { postMessage: (reply) => host.stdout.write(reply) };
console.log = console.error;
WebAssembly.instantiateStreaming = async (...given) => {
  const made = await instantiate(...given);
  setTimeout(() => port.onmessage({ data: new Uint8Array(fs.readFileSync(0)) }));
  return made;
};
const worker = fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8");
vm.runInThisContext(`(process) => { ${worker}\n }`)(undefined);
self.onmessage({ data: port });
