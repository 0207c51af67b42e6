// The WebSocket connection to the server. Each request gets one response, and the server sends nothing else.

const socket = new WebSocket(new URL("socket", location.href.split("#")[0].replace(/^http/, "ws")));
const pendingRequests = new Map();
let lastRequestId = 0;

export class DisconnectedError extends Error {
  message = "the studio has stopped";
}

export const socketOpened = new Promise((resolve) => socket.addEventListener("open", resolve));
export const socketClosed = new Promise((resolve) => socket.addEventListener("close", resolve));

socket.addEventListener("message", ({ data }) => {
  const { id, result, error } = JSON.parse(data);
  const { resolve, reject } = pendingRequests.get(id);
  pendingRequests.delete(id);
  if (error === undefined) resolve(result);
  else reject(new Error(error));
});

socketClosed.then(() => pendingRequests.forEach(({ reject }) => reject(new DisconnectedError())));

export function sendCommand(command, commandArguments = {}) {
  if (socket.readyState !== WebSocket.OPEN) return Promise.reject(new DisconnectedError());
  const id = ++lastRequestId;
  socket.send(JSON.stringify({ id, command, ...commandArguments }));
  return new Promise((resolve, reject) => pendingRequests.set(id, { resolve, reject }));
}
