"""One rank of a torchrun job, with DataLoader workers, NCCL, and a second profiler."""

import os

import torch
import torch.distributed as dist
from torch.profiler import ProfilerActivity, profile
from torch.utils.data import DataLoader, TensorDataset


def main():
    dist.init_process_group("gloo")
    rank = dist.get_rank()
    torch.manual_seed(rank)
    torch.cuda.set_device(rank % torch.cuda.device_count())
    # NCCL refuses two ranks on one GPU, so each GPU's first rank has a group to itself where there is only one.
    members = list(range(min(dist.get_world_size(), torch.cuda.device_count())))
    nccl = dist.new_group(members, backend="nccl")
    total = torch.zeros(64, device="cuda")
    for (batch,) in DataLoader(TensorDataset(torch.randn(256, 64)), batch_size=64, num_workers=2, pin_memory=True):
        total += batch.cuda().sum(0)
    if rank in members:
        dist.all_reduce(total, op=dist._make_nccl_premul_sum(2.0), group=nccl)
        received = torch.empty_like(total)
        after, before = (rank + 1) % len(members), (rank - 1) % len(members)
        exchange = [dist.P2POp(dist.isend, total, after, nccl), dist.P2POp(dist.irecv, received, before, nccl)]
        for request in dist.batch_isend_irecv(exchange):
            request.wait()
        total = received
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]):
        total = total.cos()
    results = [None] * dist.get_world_size()
    dist.all_gather_object(results, total.sin().sum().item())
    if rank == 0:
        os.write(1, f"{results}\n".encode())
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
