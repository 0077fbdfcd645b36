/* A client: a launcher, a traced process, or both in one. It outlasts its connection until its jobs are done. */
#pragma once

#include "daemon/accounts.h"
#include "daemon/connection.h"
#include "daemon/control/control.h"

struct server;
struct session;

#define CAUSE_CUT_SHORT "process_cut_short"

enum process_state {
    PROCESS_NONE,
    PROCESS_RUNNING,
    PROCESS_ENDED,
};

struct peer {
    struct server *server;
    struct connection *connection; /* NULL once it is closed. */
    uid_t uid;                     /* The kernel's word, unless root has attached to the process. */
    uid_t owner_uid;               /* Whose database serves `uid`: another's, if that is a subordinate id. */
    /* The two as it connected, which is whose connections it counts among. */
    uid_t connected_uid;
    uid_t connected_owner_uid;
    int64_t accepted_ns;
    /* One for the connection, one for each job, and one while its session is ending. */
    unsigned references;

    struct account *account; /* NULL before Hello. */
    struct session *session; /* NULL before SessionStart or ProcessStart. */
    bool is_launcher;
    enum process_state process_state;
    struct stored_process process;
    int64_t process_end_ns;
    int process_signal;
    Wire__Envelope *checkpoint; /* Its last message, if that was one. */
    struct control_state control;

    /* Nothing more is read until the answer is sent, which keeps answers in order. */
    bool awaits_answer;
    size_t backlog_bytes;
    Wire__Envelope *removal_request; /* While it is being carried out. */

    /* See pacing.h. */
    int64_t turn_ns;
    size_t gathering_bytes;
    bool is_waiting_for_room;
    struct peer *prev_waiting, *next_waiting;

    /* What to store if its process is still running when the connection ends. */
    const char *loss_cause;
    const char *loss_message;
    /* Set aside, so that storing a loss needs no memory. */
    struct job loss_job;

    struct peer *prev, *next;
};

/* Takes `fd`, and adds the peer to the server's list. */
void peer_accept(struct server *server, int fd, uid_t uid, uid_t owner_uid);

/* Keeps it for work that is no job yet. peer_finish_job lets go. */
void peer_hold(struct peer *peer);

/* Sends the job to the peer's writer. The job's `done` must call peer_finish_job, last. */
void peer_submit(struct peer *peer, struct job *job);
void peer_finish_job(struct peer *peer, size_t weight_bytes);

/* Does nothing if the connection is closed. */
void peer_answer(struct peer *peer, const Wire__Envelope *answer);
void peer_answer_stored(struct peer *peer);

/* Unlike an answer, these may come at any time. The second goes only to a client that is not being read. */
void peer_send_capped(struct peer *peer);
void peer_send_busy(struct peer *peer);

/* Sends a Refusal and closes the connection. With a `cause`, the message is also stored as a diagnostic. */
void peer_refuse(struct peer *peer, const char *cause, const char *message);

/* Takes no more than the client has sent so far. If that cuts a live process short, this is the diagnostic. */
void peer_cut_off(struct peer *peer, const char *cause, const char *message);

void peer_close(struct peer *peer);
