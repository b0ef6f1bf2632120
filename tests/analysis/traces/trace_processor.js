// Runs Perfetto's trace processor, a web worker, in Node: requests on stdin, replies on stdout.
const fs = require("fs"), path = require("path"), vm = require("vm");
const read = (name) => fs.readFileSync(path.join(process.argv[2], path.basename(name)));

Object.assign(globalThis, {
  self: globalThis,
  WorkerGlobalScope: class {},
  location: { href: "worker" },
  XMLHttpRequest: class {
    open(_, name) { this.response = read(name); }
    send() {}
  },
});
console.log = console.error;
vm.runInThisContext(`(process) => { ${read("engine_bundle.js")}\n }`)(undefined);
const port = { postMessage: (reply) => process.stdout.write(reply) };
self.onmessage({ data: port });
setTimeout(() => port.onmessage({ data: new Uint8Array(fs.readFileSync(0)) }));
